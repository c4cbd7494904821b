"""Where the single program starts: the page with no arguments, and the command line otherwise."""

import multiprocessing
import os
import shutil
import sys
import webbrowser

from chartkit.__main__ import main


def use_system_libraries_for_the_browser() -> None:
    """PyInstaller points Linux at the program's own libraries, with which a browser may not start.

    Workers need that setting, so it is undone for the browser alone.
    """
    if sys.platform == "linux" and "BROWSER" not in os.environ and shutil.which("xdg-open"):
        original = os.environ.get("LD_LIBRARY_PATH_ORIG", "")
        command = ["env", f"LD_LIBRARY_PATH={original}", "xdg-open", "%s"]
        webbrowser.register("system", None, webbrowser.GenericBrowser(command), preferred=True)


if __name__ == "__main__":
    multiprocessing.freeze_support()  # A worker is this same program, and goes no further.
    # Windows and macOS can only spawn. Linux does the same, so that a test there speaks for them.
    multiprocessing.set_start_method("spawn")
    if not sys.argv[1:]:
        sys.argv.append("ui")
    if sys.argv[1] == "ui":
        use_system_libraries_for_the_browser()
    main()
