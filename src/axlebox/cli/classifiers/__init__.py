"""The commands that train, apply and score classifiers."""

import typer

from axlebox.cli.classifiers import evaluate, features, listing, predict, train

commands = typer.Typer()
for command in (train.train, predict.predict, evaluate.evaluate, features.features, listing.methods):
    commands.command(rich_help_panel="Classifiers")(command)
