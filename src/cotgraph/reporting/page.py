"""Moved to report.py."""

from cotgraph.reporting.report import write_report as write_report
