from plugin_loom.cli.main import main

main()
