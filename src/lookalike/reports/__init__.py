"""Self-contained HTML pages: no script, and nothing to fetch."""

from lookalike.reports.page import check_writable, figure_uri, thumbnail_uri, write_page

__all__ = ["check_writable", "figure_uri", "thumbnail_uri", "write_page"]
