"""`phenotree variants …`. Each command imports what it needs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from phenotree.core.errors import InputError
from phenotree.report.console import Out, Seed, file_option, give_csv, note
from phenotree.storage.paths import refuse_overwriting

app = typer.Typer(
    help="Look up variants and predict pathogenicity. For research, not for diagnosis.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_STORE, _MODEL = Path("variants.parquet"), Path("variants.phenotree")


Store = Annotated[Path, file_option("The variant store.")]
Model = Annotated[Path, file_option("The trained models.")]
OptionalModel = Annotated[
    Path | None, file_option(f"The trained models. Default: {_MODEL}, if it exists.")
]
Prior = Annotated[
    float | None, Option(help="The proportion of pathogenic variants expected. Default: 0.0441.")
]
Stars = Annotated[int, Option(min=0, max=4, help="Fewest review stars. 3 keeps expert panels.")]


@app.command()
def build(
    variants: Annotated[Path, Argument(help="ClinVar's VCF, or another file of variants.")],
    store: Store = _STORE,
    reference: Annotated[Path | None, file_option("The genome, as FASTA.")] = None,
    genes: Annotated[Path | None, file_option("Gene models, as GFF3.")] = None,
    constraint: Annotated[Path | None, file_option("gnomAD's gene constraint, v2 or v4.")] = None,
    gnomad: Annotated[list[Path] | None, file_option("Exome or genome sites. Repeatable.")] = None,
    dbnsfp: Annotated[list[Path] | None, file_option("A dbNSFP table. Repeatable.")] = None,
    cadd: Annotated[list[Path] | None, file_option("A CADD table. Repeatable.")] = None,
    spliceai: Annotated[
        list[Path] | None, file_option("A VCF of SpliceAI scores. Repeatable.")
    ] = None,
    ccr: Annotated[
        list[Path] | None, file_option("Constrained coding regions. Repeatable.")
    ] = None,
    conservation: Annotated[
        list[Path] | None, file_option("phyloP, as bigWig or bedGraph.")
    ] = None,
    genome: Annotated[
        str | None, Option("--build", help="The genome build, if no file states it.")
    ] = None,
    min_stars: Stars = 0,
    features: Annotated[
        Path | None,
        file_option("Also write a CSV of features, less metapredictors, for `run --table`."),
    ] = None,
) -> None:
    """Normalise and annotate variants, and keep them in a store. Every source is optional."""
    from phenotree.variants.annotation.building import build_store
    from phenotree.variants.app.wording import skipped_note
    from phenotree.variants.model.features import feature_table

    single = {"reference": reference, "genes": genes, "constraint": constraint}
    several = {"gnomad": gnomad, "dbnsfp": dbnsfp, "cadd": cadd, "spliceai": spliceai}
    several |= {"ccr": ccr, "conservation": conservation}
    listed = [path for paths in several.values() for path in paths or []]
    refuse_overwriting(features, [variants, store, *single.values(), *listed])
    table = build_store(variants, store, min_stars=min_stars, build=genome, **single, **several)
    if features:
        give_csv(feature_table(table), features)
    print(
        f"{store}: {len(table):,} variants on {table.attrs['build']}, of which "
        f"{(table['label'] == 1).sum():,} are pathogenic, {(table['label'] == 0).sum():,} benign."
    )
    note(skipped_note(table.attrs["skipped"]))


@app.command()
def train(
    store: Annotated[Path, Argument(help="A store, or an annotated file with labels.")] = _STORE,
    model: Model = _MODEL,
    min_stars: Stars = 0,
    seed: Seed = 0,
) -> None:
    """Train the sequence model and, if there are cohort data or scores, the full model."""
    from phenotree.variants.app.wording import skipped_note
    from phenotree.variants.io.reading import read_variants
    from phenotree.variants.model.predictor import Predictor

    refuse_overwriting(model, [store])
    variants = read_variants(store, min_stars=min_stars)
    predictor = Predictor(random_state=seed).fit(variants)
    predictor.save(model)
    for tier, one in predictor.models_.items():
        print(
            f"{model}: the {tier} model has {len(one.features_)} features, from "
            f"{one.n_variants_:,} variants in {one.n_genes_:,} genes, "
            f"{one.prevalence_:.0%} pathogenic."
        )
    note(skipped_note(variants.attrs["skipped"]))


@app.command()
def predict(
    variants: Annotated[Path, Argument(help="A VCF or a table, or the store itself.")],
    store: Store = _STORE,
    model: Model = _MODEL,
    annotated: Annotated[
        bool, Option("--annotated", help="Use the file's own annotations, and no store.")
    ] = False,
    prior: Prior = None,
    reasons: Annotated[bool, Option(help="Explain each prediction, which is slower.")] = True,
    out: Out = None,
) -> None:
    """Give ClinVar's record or a prediction for every variant in a file, as CSV."""
    from phenotree.variants.app import wording
    from phenotree.variants.app.lookup import Lookup, shown_with
    from phenotree.variants.io.reading import read_variants
    from phenotree.variants.model.predictor import Predictor

    refuse_overwriting(out, [variants, store, model])
    predictor = Predictor.load(model)
    if annotated:
        given = read_variants(variants)
        table = shown_with(given, predictor.predict(given, prior=prior, reasons=reasons))
    else:
        given = table = Lookup(store, predictor).ask_file(variants, prior=prior, reasons=reasons)
    if table["reasons"].notna().all() and table["call"].isna().all():
        raise InputError(
            f"No variant in {variants} has a known consequence, so none can be predicted. Use a "
            "store built with --reference and --genes that cover them, or annotate it with VEP."
        )
    give_csv(table, out)
    note(wording.skipped_note(given.attrs["skipped"]))
    note(wording.simulation_notice(given.attrs["build"], predictor.sequence.build_))
    note(wording.RESEARCH_ONLY)


@app.command()
def lookup(
    variant: Annotated[list[str], Argument(help="Such as 1-331523-A-G, or 'chr1:331523 A>G'.")],
    store: Store = _STORE,
    model: OptionalModel = None,
    prior: Prior = None,
) -> None:
    """Show ClinVar's record of one variant, or annotate it and predict."""
    from phenotree.variants.app import wording

    opened = _open(store, model)
    answer = opened.ask(" ".join(variant), prior=prior)
    print(f"{wording.headline(answer)} ({opened.build})")
    for title, rows in wording.sections(answer).items():
        print(f"\n{title}", *(f"  {label}: {value}" for label, value in rows.items()), sep="\n")
    print(f"\n{wording.RESEARCH_ONLY} {wording.simulation_notice(opened.build)}".rstrip())


@app.command()
def dashboard(
    store: Store = _STORE,
    model: OptionalModel = None,
    prior: Prior = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
) -> None:
    """Serve the dashboard on this machine, until Ctrl-C."""
    from phenotree.core.imports import require

    require("dash")
    from phenotree.variants.app.dashboard import dashboard_server

    server = dashboard_server(_open(store, model), port, prior)
    print(f"Open http://{server.host}:{server.port}/", flush=True)
    server.serve_forever()


def _open(store: Path, model: Path | None) -> Any:
    from phenotree.variants.app.lookup import Lookup

    opened = Lookup(store, model or (_MODEL if _MODEL.exists() else None))
    if not opened.predictor:
        note(f"There is no {_MODEL}, so nothing is predicted. Run: phenotree variants train")
    return opened
