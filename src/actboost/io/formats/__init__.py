"""The file formats. To add one, write a `Format` and list it in `FORMATS`."""

from actboost.io.formats.base import File, Format, Unsupported
from actboost.io.formats.delimited import Delimited, Sentences
from actboost.io.formats.json_rows import Json
from actboost.io.formats.parquet import Arrow, Parquet
from actboost.io.formats.references import References
from actboost.io.formats.workbook import Workbook

FORMATS: list[Format] = [
    Delimited(),
    Workbook(),
    Parquet(),
    Arrow(),
    Json(),
    References(),
    Unsupported("a BibTeX", ".bib .bibtex", rb"(?:%[^\r\n]*[\r\n]+)*@[A-Za-z]+\{[^\s,]*,"),
    Unsupported("an EndNote", ".enw .enl .enlx", rb"%0 [A-Z]"),
    Unsupported("a RefWorks", "", rb"RT [A-Z][\w ,]+[\r\n]+[A-Z][A-Z0-9] "),
    Unsupported("an Ovid", "", rb"(?s)(?:Database: .*?)?<1>\s+(?:[A-Z]{2}  - |Acc|Uni)"),
    Unsupported("a Scopus text", "", rb"Scopus\s+EXPORT DATE:"),
    Unsupported("a PubMed abstract or summary", "", rb"(?s)1[.:] .*?(?:\n|\.\s+)PMID:\W+\d"),
    Unsupported("a Cochrane text", "", rb"Record #1 of \d"),
    Unsupported("an Embase list", "", rb'(?ms).{0,999}^(?:RECORD 1\s+TITLE|"TITLE",.*^"TITLE",)'),
    Unsupported("a ProQuest text", "", rb"(?s)_{40,}\s.*\n(?:Author|Abstract|Title): "),
    Unsupported("an ARFF", ".arff", rb"(?i)(?:%[^\r\n]*[\r\n]+)*@relation\s"),
    Unsupported("an HTML", ".html .htm", rb"(?i)<(?:!doctype|html|table)\b"),
    Unsupported("an XML", ".xml .fods", rb"<\?xml"),
    Unsupported("an SPSS", ".sav .zsav .por"),
    Unsupported("a Stata", ".dta"),
    Unsupported("a SAS", ".sas7bdat .xpt"),
    Unsupported("an R", ".rds .rda .rdata"),
    Unsupported("a MATLAB", ".mat"),
    Unsupported("a NumPy", ".npy .npz"),
    Unsupported("a pickle", ".pkl .pickle"),
    Unsupported("an HDF5", ".h5 .hdf5"),
    Unsupported("an Avro", ".avro"),
    Unsupported("an ORC", ".orc"),
    Unsupported("a database", ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf .sql"),
    Unsupported("an Apple Numbers", ".numbers"),
    Unsupported("a YAML", ".yaml .yml"),
    Unsupported("a LIBSVM", ".libsvm .svm"),
    Sentences(),
]


def format_of(file: File, *, by_content: bool = True) -> Format:
    """Return the format that a file's extension names, or else the one that its content shows.

    A file that no format claims is delimited text.
    """
    named = (format for format in FORMATS if file.suffix in format.suffixes)
    shown = (format for format in FORMATS if by_content and format.recognises(file))
    return next(named, None) or next(shown, Delimited())
