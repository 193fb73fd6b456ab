from cronloupe_gui.main import main

raise SystemExit(main())
