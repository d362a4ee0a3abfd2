from honed.cli.main import start

start()
