"""Writing, copying and moving one file, so that nothing is lost."""

from lookalike.files.writing import OverwriteError, check_folder, check_writable, overwriting, staged, write_file

__all__ = ["OverwriteError", "check_folder", "check_writable", "overwriting", "staged", "write_file"]
