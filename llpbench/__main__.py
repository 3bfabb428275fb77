from llpbench.cli import main

main()
