"""`phenotree genotypes …`. Each command imports what it needs, so that `--help` is instant."""

import typer

from phenotree.genotypes.commands import scores, stacks

app = typer.Typer(
    help="Polygenic risk from genotypes, in one cohort or across repositories.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for command in (
    scores.score,
    scores.clump,
    stacks.train,
    stacks.predict,
    stacks.expert,
    stacks.opinions,
    stacks.stack,
):
    app.command()(command)
