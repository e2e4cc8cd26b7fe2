"""The `pc-perception` command. Each subcommand is a module, imported only when it is run."""
