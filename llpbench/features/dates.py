"""Dates and times, as days since 1970. A time of day alone is a fraction of a day."""

import re

import numpy as np
import pandas as pd

from llpbench.arrays import Array

DAY_FIRST, MONTH_FIRST = "day first", "month first"
# Databases write 0001-01-01 and 9999-12-31 for "always" and "never": markers, and not dates.
_EARLIEST, _LATEST = np.datetime64("0002", "us"), np.datetime64("9999", "us")
_LONGEST_WITHOUT_CENTURY = 60 * 365  # days; over this, two-digit years have wrapped round

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = "|".join(
    [
        rf"\d{{4}}[-/. ](?:\d\d?|{_MONTH})[-/. ]\d\d?",
        r"\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?",
        r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d",
        rf"\d\d?\.?[-/ ]?{_MONTH}[-/, ]*\d\d(?:\d\d)?",
        rf"{_MONTH}[-/ ]\d\d?[-/, ]+\d\d(?:\d\d)?",
    ]
)
_TIME = r"(?P<hours>\d\d?):(?P<minutes>[0-5]\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_WEEKDAY, _UTC = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? ", r"(?:utc|gmt|z|\+00:?00)"
_ISO = r"\d{4}-\d\d-\d\d"
_SPELLED = rf"^(?:{_WEEKDAY})?(?P<date>{_DATE})?(?:(?:^|[t:, ]+){_TIME}(?: ?{_UTC})?)?$"
LOOKS_LIKE = re.compile(f"{_ISO}|{_SPELLED}")

_PLAIN = ["%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d"]
_FORMATS = {
    DAY_FIRST: [*_PLAIN, "%d %m %Y", "%d %m %y"],
    MONTH_FIRST: [*_PLAIN, "%m %d %Y", "%m %d %y"],
}


def days(times: pd.Series) -> Array:
    """Of a column of timestamps or of durations. A time zone is converted to UTC."""
    if times.dtype.kind == "m":
        return np.asarray(times.astype("timedelta64[us]")) / np.timedelta64(1, "D")
    stamps = np.asarray(
        pd.DatetimeIndex(pd.to_datetime(times, utc=True)).tz_localize(None), "M8[us]"
    )
    values = (stamps - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return np.where((stamps >= _EARLIEST) & (stamps < _LATEST), values, np.nan)


def is_marker(spelled: pd.Series) -> pd.Series:
    """Whether text stands for no date at all."""
    return spelled.str.contains(r"^(?:0000|0001|9999)[-/.]\d\d?[-/.]|^\d\d?[-/.]\d\d?[-/.]9999")


def readings(spelled: pd.Series) -> dict[str, Array]:
    """The days of lower-case text under each order of day and month; NaN where it is no date."""
    iso = spelled.where(spelled.str.match(_ISO)).str.upper()
    plain = days(pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce"))
    found = {order: plain.copy() for order in _FORMATS}
    if (other := np.isnan(plain)).any():
        parts = spelled[other].str.extract(_SPELLED)
        for order, values in found.items():
            values[other] = _of_dates(parts, order) + _of_times(parts)
    return found


def _of_dates(parts: pd.DataFrame, order: str) -> Array:
    codes, distinct = pd.factorize(parts.date)
    spelled = pd.Series(distinct, dtype="str")
    text = spelled.str.replace("([a-z]{3})[a-z]*", r" \1 ", regex=True)
    text = text.str.replace("[-/., ]+", " ", regex=True).str.strip()
    has_century = text.str.contains(r"\d{4}")
    values = np.full(len(text), np.nan)
    for form in _FORMATS[order]:
        # With dots, the day is first everywhere.
        dotted = spelled.str.contains(r"\d\.") & form.startswith("%m")
        fitting = text.where((has_century == ("%Y" in form)) & ~dotted)
        values = np.fmax(values, days(pd.to_datetime(fitting, format=form, errors="coerce")))
    short = values[~has_century.to_numpy(bool) & ~np.isnan(values)]
    if len(short) and np.ptp(short) > _LONGEST_WITHOUT_CENTURY:
        raise ValueError("has two-digit years that span centuries. Write the years in full")
    dashed = text.where(spelled.str.fullmatch(r"\d\d-\d\d-\d\d"))
    year_first = days(pd.to_datetime(dashed, format="%y %m %d", errors="coerce"))
    if len(short) == len(text) > 0 and np.ptp(year_first) < np.ptp(short) / 2:
        raise ValueError("could have the year first or last. Write the years in full")
    without_date = np.where(parts.hours.notna(), 0, np.nan)
    return np.where(codes < 0, without_date, np.append(values, np.nan)[codes])


def _of_times(parts: pd.DataFrame) -> Array:
    hours, minutes, seconds = (
        parts[["hours", "minutes", "seconds"]].astype(float).fillna(0).T.values
    )
    hours = np.where(parts.half.isna(), hours, hours % 12 + 12 * (parts.half == "pm"))
    return (hours + minutes / 60 + seconds / 3600) / 24
