from honed.cli.main import main

main()
