"""The report: one HTML file that needs nothing else.

Python computes every number, for each metric and baseline on offer, and the page only shows them.
"""

from teachbench.analysis.report.page import Report, report_runs, write_report

__all__ = ["Report", "report_runs", "write_report"]
