"""The data inside a report, read without a browser."""

import json
import re

from teachbench.analysis.report import write_report


def data_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def report_data(folder, **options):
    return data_in(write_report(folder, **options).read_text("utf-8"))


def board(data, challenge=None):
    """The cells of the first metric's table by label, overall or on a challenge."""
    metric = data["metrics"][0]
    rows = (metric["overall"] if challenge is None else metric["boards"][challenge])["rows"]
    return {data["teachers"][row["teacher"]]["label"]: row["cells"] for row in rows}


def students(data, challenge=0):
    found = data["challenges"][challenge]["students"]
    return {data["teachers"][int(place)]["label"]: views for place, views in found.items()}
