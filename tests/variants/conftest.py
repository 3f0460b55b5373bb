"""A simulated genome whose truth is known, and writers of small files."""

import pytest

from phenotree.variants import (
    Lookup,
    Predictor,
    build_store,
)
from phenotree.variants.simulation import simulate_sources

COLUMNS = "#CHROM POS ID REF ALT QUAL FILTER INFO"


CSQ = "Allele|Consequence|SYMBOL|Feature|CANONICAL|SIFT|Ensembl_transcriptid|REVEL_score|gnomADe_AF"


@pytest.fixture
def vcf(tmp_path):
    def write(*records, keys=(), header=()):
        declared = [f'##INFO=<ID={key},Number=.,Description="Format: {CSQ}">' for key in keys]
        body = ["\t".join(line.split()) for line in (COLUMNS, *records)]
        path = tmp_path / "given.vcf"
        path.write_text("\n".join(["##fileformat=VCFv4.2", *header, *declared, *body, ""]))
        return path

    return write


@pytest.fixture
def tsv(tmp_path):
    def write(*lines):
        path = tmp_path / "given.tsv"
        path.write_text(
            "".join(f"{x if x[:2] == '##' else chr(9).join(x.split())}\n" for x in lines)
        )
        return path

    return write


@pytest.fixture
def write_vcf(tmp_path):
    """Write rows of POS, REF, ALT and optionally INFO and FILTER, on chromosome 1."""

    def line(pos, ref, alt, info=".", failed="."):
        return f"1\t{pos}\t.\t{ref}\t{alt}\t.\t{failed}\t{info}"

    def write(name, rows, *keys):
        header = ["##fileformat=VCFv4.2", *(f"##INFO=<ID={key},Number=.>" for key in keys)]
        header += ["##contig=<ID=1>", "\t".join(COLUMNS.split())]
        (tmp_path / name).write_text("\n".join([*header, *(line(*row) for row in rows), ""]))
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def name_of():
    return "{chrom}-{pos}-{ref}-{alt}".format_map


@pytest.fixture(scope="session")
def keys_of(name_of):
    return lambda table: [name_of(row) for row in table.to_dict("records")]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("it's [a] study")


@pytest.fixture(scope="session")
def simulation(folder):
    return simulate_sources(folder / "sources")


@pytest.fixture(scope="session")
def variants(simulation, folder, mane):
    return build_store(
        simulation.clinvar, folder / "variants.parquet", mane=mane, **simulation.sources
    )


@pytest.fixture(scope="session")
def predictor(variants, folder):
    fitted = Predictor().fit(variants)
    fitted.save(folder / "variants.phenotree")
    return fitted


@pytest.fixture(scope="session")
def lookup(predictor, folder):
    return Lookup(folder / "variants.parquet", folder / "variants.phenotree")


@pytest.fixture(scope="session")
def bases(simulation):
    return simulation.sources["reference"][0].read_text().split()[1]


@pytest.fixture(scope="session")
def new_missense(simulation):
    return simulation.truth.query("not is_known and kind == 'missense'").iloc[0]


@pytest.fixture(scope="session")
def mane(folder):
    """Invented RefSeq accessions for the first simulated gene."""
    names = "#NCBI_GeneID symbol RefSeq_nuc RefSeq_prot Ensembl_nuc Ensembl_prot MANE_status"
    cells = ["GeneID:1", "SIM1", "NM_900001.4", "NP_900001.2", "SIM1.1", "ENSP9.1", "MANE Select"]
    (folder / "mane.txt").write_text("\t".join(names.split()) + "\n" + "\t".join(cells) + "\n")
    return folder / "mane.txt"


@pytest.fixture
def one_exon_genes(tmp_path):
    """Write a sequence as chr1 and chrM, with genes of (name, chrom, start, end, attributes)."""

    def write(bases, *genes):
        (tmp_path / "genome.fa").write_text(f">chr1\n{bases}\n>chrM\n{bases}\n")
        lines = [
            f"{chrom}\t.\t{kind}\t{start}\t{end}\t.\t+\t0\t{attributes}\n"
            for name, chrom, start, end, own in genes
            for kind, attributes in {
                "gene": f"ID=gene:{name};Name={name}",
                "mRNA": f"ID=transcript:T{name};Parent=gene:{name};{own}",
                "exon": f"Parent=transcript:T{name}",
                "CDS": f"Parent=transcript:T{name}",
            }.items()
        ]
        (tmp_path / "genes.gff3").write_text("".join(lines))
        return {"reference": tmp_path / "genome.fa", "genes": tmp_path / "genes.gff3"}

    return write


@pytest.fixture
def sample_vcf(vcf):
    """Write records that go on with FORMAT and the genotypes of two samples, ann and bo."""

    def write(*records):
        path = vcf(*records)
        path.write_text(path.read_text().replace("\tINFO\n", "\tINFO\tFORMAT\tann\tbo\n"))
        return path

    return write
