"""What people look at: painted pictures, charts, and HTML pages that hold no script and fetch nothing."""

from lookalike.reports.page import check_writable, thumbnail_uri, write_page

__all__ = ["check_writable", "thumbnail_uri", "write_page"]
