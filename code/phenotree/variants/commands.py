"""`phenotree variants …`. Each command imports what it needs, so that `--help` is instant."""

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from phenotree.core.errors import InputError
from phenotree.report.console import Out, Seed, file_option, give_csv, note
from phenotree.storage.atomic import replacing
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
    mane: Annotated[Path | None, file_option("MANE's summary table, for RefSeq names.")] = None,
    constraint: Annotated[Path | None, file_option("gnomAD's gene constraint, v2 or v4.")] = None,
    gnomad: Annotated[list[Path] | None, file_option("Exome or genome sites. Repeatable.")] = None,
    dbnsfp: Annotated[list[Path] | None, file_option("A dbNSFP table. Repeatable.")] = None,
    cadd: Annotated[list[Path] | None, file_option("A CADD table. Repeatable.")] = None,
    alphamissense: Annotated[list[Path] | None, file_option("AlphaMissense's table.")] = None,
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

    single = {"reference": reference, "genes": genes, "mane": mane, "constraint": constraint}
    several = {"gnomad": gnomad, "dbnsfp": dbnsfp, "cadd": cadd, "spliceai": spliceai}
    several |= {"alphamissense": alphamissense, "ccr": ccr, "conservation": conservation}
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
    variants = read_variants(store, min_stars=min_stars, samples=[])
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
    variants: Annotated[Path, Argument(help="A VCF, a MAF or another table, or the store.")],
    store: Store = _STORE,
    model: Model = _MODEL,
    annotated: Annotated[
        bool, Option("--annotated", help="Use the file's own annotations, and no store.")
    ] = False,
    prior: Prior = None,
    reasons: Annotated[bool, Option(help="Explain each prediction, which is slower.")] = True,
    sample: Annotated[
        list[str] | None, Option(help="Whose genotypes count. Repeatable. Default: everyone's.")
    ] = None,
    out: Out = None,
) -> None:
    """Give ClinVar's record or a prediction for every variant in a file, as CSV."""
    from phenotree.variants.app import wording
    from phenotree.variants.app.batch import answer_parts, write_csv
    from phenotree.variants.app.lookup import Lookup
    from phenotree.variants.io.reading import VariantFile
    from phenotree.variants.model.predictor import Predictor

    refuse_overwriting(out, [variants, store, model])
    predictor, options = Predictor.load(model), dict[str, Any](prior=prior, reasons=reasons)
    if annotated:
        file = VariantFile(variants, samples=sample)
        parts = answer_parts(file, partial(_with_predictions, predictor, options))
    else:
        parts = Lookup(store, predictor).ask_in_parts(variants, samples=sample, **options)
    statuses, about = Counter[str](), {}

    def checked() -> Iterator[Any]:
        asked = answered = 0
        for part in parts:
            statuses.update(part["status"].value_counts().to_dict())
            about.update(part.attrs)
            asked += part["reasons"].count()
            answered += part["call"].count() + part["label"].count() * (not annotated)
            yield part
        if asked and not answered:
            raise InputError(
                f"No variant in {variants} has a known consequence, so none can be predicted. Use "
                "a store built with --reference and --genes that cover them, or annotate with VEP."
            )

    # A fault late in a file must leave no part of a result behind.
    with replacing(out) if out else tempfile.TemporaryDirectory() as place:
        with (draft := Path(place) if out else Path(place, "result")).open("wb") as stream:
            write_csv(checked(), stream)
        if not out:
            with draft.open("rb") as result:
                shutil.copyfileobj(result, sys.stdout.buffer)
    note(wording.skipped_note(about["skipped"]), wording.status_note(statuses))
    note(wording.simulation_notice(about["build"], predictor.sequence.build_))
    note(wording.model_notice(predictor))
    note(wording.RESEARCH_ONLY)


@app.command()
def lookup(
    variant: Annotated[
        list[str],
        Argument(help="An rsID, ClinVar's id, HGVS, 'GENE change', SPDI, a VCF line or 1-5-A-G."),
    ],
    store: Store = _STORE,
    model: OptionalModel = None,
    prior: Prior = None,
) -> None:
    """Show ClinVar's record of one variant, or annotate it and predict."""
    from phenotree.variants.app import wording

    opened = _open(store, model)
    answer = opened.ask(" ".join(variant), prior=prior)
    print(f"{wording.headline(answer)} ({opened.build})")
    if answer.notes:
        print(*answer.notes)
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

    files = [store, model or _MODEL]
    server = dashboard_server(partial(_open, store, model), files, port, prior)
    print(f"Open http://{server.host}:{server.port}/", flush=True)
    server.serve_forever()


def _with_predictions(predictor: Any, options: dict[str, Any], variants: Any) -> Any:
    variants = variants.reindex(columns=variants.columns.union(["consequence"], sort=False))
    return variants.join(predictor.predict(variants, **options))


def _open(store: Path, model: Path | None) -> Any:
    from phenotree.variants.app.lookup import Lookup
    from phenotree.variants.app.wording import model_notice

    opened = Lookup(store, model or (_MODEL if _MODEL.exists() else None))
    if not opened.predictor:
        note(f"There is no {_MODEL}, so nothing is predicted. Run: phenotree variants train")
    note(model_notice(opened.predictor))
    return opened
