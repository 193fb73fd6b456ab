"""Runs first in both programs, so that PHP and an SSH ProxyCommand start as from a terminal."""

import os
import sys

if sys.platform == "linux":
    # The loader has read this by now. Left set, it would force our libraries on other programs.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if "LD_LIBRARY_PATH_ORIG" in os.environ:
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
elif sys.platform == "win32":
    import ctypes

    # Other programs would inherit the folder that PyInstaller has set, and load our OpenSSL in
    # place of their own. One that is added stays within this process.
    os.add_dll_directory(sys._MEIPASS)
    ctypes.windll.kernel32.SetDllDirectoryW(None)
elif sys.platform == "darwin":
    # Finder gives an app only the system's own folders.
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/opt/homebrew/bin:/usr/local/bin"
