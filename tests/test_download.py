"""Downloads, against a stand-in for OpenML on the loopback interface."""

import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from llpbench.datasets.catalogue import Entry, catalogue
from llpbench.datasets.download import download
from llpbench.datasets.source import Source, load
from llpbench.errors import UnavailableError
from llpbench.features.encoder import Encoder
from llpbench.files import cache_folder
from llpbench.io.readers import read_table

pytestmark = pytest.mark.slow

ARFF = b"""@relation small
@attribute Class {1,2}
@attribute V1 numeric
@attribute V2 {a,b}
@data
{1 0.5}
{0 2, 2 b}
{1 3}
"""
DESCRIPTION = """<oml:data_set_description xmlns:oml="http://openml.org/openml">
<oml:id>7</oml:id><oml:name>small</oml:name><oml:version>1</oml:version><oml:format>ARFF</oml:format>
<oml:url>http://127.0.0.1:{port}/small.arff</oml:url><oml:md5_checksum>{md5}</oml:md5_checksum>
<oml:default_target_attribute>{target}</oml:default_target_attribute></oml:data_set_description>"""
REFUSAL = """<oml:error xmlns:oml="http://openml.org/openml">
<oml:code>{}</oml:code><oml:message>No</oml:message></oml:error>"""
REFUSALS = {"unknown": 111, "private": 112}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        fault, body = self.server.fault, self.server.arff
        if fault in REFUSALS:
            self.send_response(412)
            self.end_headers()
            self.wfile.write(REFUSAL.format(REFUSALS[fault]).encode())
            return
        if fault == "silence":
            self.server.over.wait(60)
            return
        if self.path.endswith(".zip"):
            with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
                archive.writestr("lines", 'ham\t"Hi\tthere\r\nspam\tWin £5\r\n')
            body = content.getvalue()[: -30 if fault == "cut off" else None]
        elif self.path.endswith("data/7"):
            md5, port = hashlib.md5(body).hexdigest(), self.server.server_port
            body = DESCRIPTION.format(port=port, md5=md5, target=self.server.target).encode()
        elif fault == "cut off":
            body = ARFF[:-6]
        self.send_response(503 if fault == "outage" else 200)
        self.end_headers()
        self.wfile.write(b"down" if fault == "outage" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.fault, server.over = None, threading.Event()
        server.arff, server.target = ARFF, "Class"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("LLPBENCH_OPENML_SERVER", f"http://127.0.0.1:{server.server_port}/api")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        monkeypatch.delenv("LLPBENCH_OFFLINE")
        yield server
        server.over.set()
        server.shutdown()


def test_any_id_is_fetched_once_and_then_works_offline(server, monkeypatch):
    source = Source(name="mine", openml=7)
    monkeypatch.setenv("LLPBENCH_OFFLINE", "1")
    with pytest.raises(UnavailableError, match="LLPBENCH_OFFLINE forbids"):
        load(source)
    monkeypatch.setenv("LLPBENCH_OFFLINE", "0")
    source.locate()
    monkeypatch.setenv("LLPBENCH_OFFLINE", "1")
    dataset = load(source)
    assert dataset.features.to_dict("list") == {"V1": [0.5, 0, 3], "V2": ["a", "b", "a"]}
    assert list(dataset.labels) == [0, 1, 0]


def test_a_download_gets_the_catalogues_names_and_is_checked(server):
    entry = Entry("small", 3, 2, {"no": 2, "yes": 1}, "", "", columns=["age", "job"])
    table = read_table(download("small", 7, entry, print))
    assert (list(table), list(table["class"])) == (["age", "job", "class"], ["no", "yes", "no"])
    with pytest.raises(UnavailableError, match="is not other: it has 3 rows"):
        download("other", 7, Entry("other", 4, 2, {"no": 3, "yes": 1}, "", ""), print)
    assert [path.name for path in cache_folder().iterdir()] == ["small.parquet"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("outage", "503"), ("cut off", "Checksum"), ("silence", "no answer within 2 s")],
)
def test_a_fault_is_explained_and_stores_nothing(server, fault, reason, monkeypatch):
    server.fault = fault
    monkeypatch.setenv("LLPBENCH_DOWNLOAD_SECONDS", "2" if fault == "silence" else "60")
    with pytest.raises(UnavailableError, match=f"{reason}.*Try again later.*LLPBENCH_DATA"):
        download("small", 7, None, print)
    assert not list(cache_folder().glob("*"))


@pytest.mark.parametrize(
    ("fault", "target", "reason"),
    [("unknown", "", "no dataset"), ("private", "", "private"), (None, "Class,V2", "several")],
)
def test_a_lasting_failure_does_not_advise_waiting(server, fault, target, reason):
    server.fault, server.target = fault, target
    with pytest.raises(UnavailableError, match=reason) as caught:
        download("small", 7, None, print)
    assert "again" not in str(caught.value)


def test_the_declared_target_beats_a_feature_named_class(server):
    server.target = "V2"
    dataset = load(Source(name="mine", openml=7))
    assert (dataset.classes, list(dataset.features)) == (["a", "b"], ["Class", "V1"])


def test_numbers_that_openml_declares_as_categories_encode_as_numbers(server, monkeypatch):
    server.arff = ARFF.replace(b"{a,b}", b"{0,1}").replace(b"2 b", b"2 1")
    entry = replace(catalogue()["arrhythmia"], rows=3, attributes=2, classes={"1": 2, "2": 1})
    monkeypatch.setitem(catalogue(), "arrhythmia", replace(entry, openml=7))
    features = load(Source(name="arrhythmia")).features
    assert Encoder.fit(features, "none").transform(features).tolist() == [[0.5, 0], [0, 1], [3, 0]]


def test_texts_come_from_a_zip_at_uci(server, monkeypatch):
    monkeypatch.setenv("LLPBENCH_UCI_SERVER", f"http://127.0.0.1:{server.server_port}")
    entry = Entry("sms", 2, 1, {"ham": 1, "spam": 1}, "", "", uci="1/sms.zip/lines")
    assert read_table(download("sms", None, entry, str)).text.tolist() == ['"Hi\tthere', "Win £5"]
    for server.fault in "cut off", "outage":
        with pytest.raises(UnavailableError, match=r"from UCI.*Try again"):
            download("sms", None, entry, str)


def test_a_downloaded_table_of_pixels_is_images_with_an_official_split(server, monkeypatch):
    head = "".join(f"@attribute p{j} numeric\n" for j in range(6))
    rows = "".join(f"{j},0,0,0,0,200,{j % 2}\n" for j in range(6))
    server.arff = f"@relation r\n{head}@attribute Class {{0,1}}\n@data\n{rows}".encode()
    entry = Entry("tiny", 6, 6, {"0": 3, "1": 3}, "", "", openml=7, pixels=[2, 3], test=2)
    monkeypatch.setitem(catalogue(), "tiny", entry)
    dataset = load(Source(name="tiny"))
    assert dataset.features.image[5][..., 0].tolist() == [[5, 0, 0], [0, 0, 200]]
    assert (dataset.test_rows, len(load(Source(name="tiny", test=False)).labels)) == (2, 4)
