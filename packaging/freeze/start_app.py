import os

from cronloupe_gui.main import main

# Qt finds its plugins without these, and another Qt program that we start must not load ours.
os.environ.pop("QT_PLUGIN_PATH", None)
os.environ.pop("QML2_IMPORT_PATH", None)

raise SystemExit(main())
