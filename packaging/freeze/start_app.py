import os
import sys
from pathlib import Path

from cronloupe_gui.main import main

# Qt finds its plugins without these, and another Qt program that we start must not load ours.
os.environ.pop("QT_PLUGIN_PATH", None)
os.environ.pop("QML2_IMPORT_PATH", None)
if sys.platform == "win32":
    folders = os.environ.get("PATH", "").split(os.pathsep)
    others = (each for each in folders if not Path(each).is_relative_to(sys._MEIPASS))
    os.environ["PATH"] = os.pathsep.join(others)

raise SystemExit(main())
