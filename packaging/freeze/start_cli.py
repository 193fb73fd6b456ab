from cronloupe_core.cli.main import main

main()
