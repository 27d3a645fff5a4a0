"""The fields of a reference: their RIS tags, and what databases call their columns."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

# Each column of a table of references, with its tags. The first tag is written, and the first
# that is filled is read.
TAGS = {
    "title": ("TI", "T1", "CT", "BT", "TT", "ST"),
    "abstract": ("AB", "N2"),
    "authors": ("AU", "A1"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("T2", "JF", "JO", "JA", "J2"),
    "volume": ("VL",),
    "issue": ("IS",),
    "pages": ("SP",),
    "doi": ("DO",),
    "url": ("UR",),
    "keywords": ("KW",),
    "type": ("TY",),
}
OTHER = "other_fields"  # the remaining tags as RIS lines, so that they can be written back
COLUMNS = (*TAGS, "file", OTHER)

# What Zotero, Scopus, Web of Science, PubMed, Embase, EndNote, Rayyan, Covidence, ASReview and
# others call each field, best first, in lower case and without spaces or punctuation.
_NAMES = {
    "title": "title articletitle documenttitle primarytitle itemtitle papertitle studytitle ti t1",
    "abstract": "abstract abstractnote notesabstract abstracttext abstracts ab n2",
    "authors": "authors author authornames authorfullnames firstauthors contributors creators "
    "creator authorlist af au a1",
    "year": "year publicationyear publishedyear pubyear yearpublished yearofpublication py yr "
    "publicationdate dateofpublication datepublished pubdate coverdate date y1",
    "journal": "journal journaltitle journalname sourcetitle publicationtitle journalbook "
    "secondarytitle pubtitle periodical publication venue booktitle containertitle so t2 jf jo jn",
    "volume": "volume journalvolume vol vl",
    "issue": "issue journalissue issuenumber number is",
    "pages": "pages pagination pagestart startpage firstpage bp sp",
    "last page": "pageend endpage lastpage ep",
    "doi": "doi itemdoi digitalobjectidentifier doiurl doilink di do",
    "url": "url urls link documenturl fulltextlink pdflink plink ur",
    "keywords": "keywords keyword authorkeywords indexkeywords keywordsplus manualtags "
    "automatictags meshterms meshheadings subjects subjectterms ieeeterms kw de",
    "type": "type itemtype referencetype typeofreference documenttype publicationtype "
    "contenttype ty dt",
    "pmid": "pmid pubmedid medlinepmid pubmed pm",
    "issn": "issn isbn isbnissn issns sn",
    "publisher": "publisher pu pb",
    "language": "language languageoforiginaldocument articlelanguage la",
    "editors": "editor editors",
    "notes": "notes note extra n1",
    OTHER: "otherfields",
}


def columns_for(names: Iterable[str]) -> dict[str, list[str]]:
    """Return the columns that hold each field of a reference, best first.

    Examples
    --------
    >>> columns_for(["Key", "Title", "Abstract Note"])
    {'title': ['Title'], 'abstract': ['Abstract Note']}
    """
    keys = {re.sub(r"[\W_]", "", name.casefold()): name for name in reversed(list(names))}
    if not keys.keys() & {"ti", "t1"}:  # Elsewhere, DO and PM may be oxygen and dust.
        keys = {key: name for key, name in keys.items() if len(key) > 2}
    found = {
        field: [keys[k] for k in known.split() if k in keys] for field, known in _NAMES.items()
    }
    # Source is the journal for Cochrane and EBSCO, unless it is the column that an export adds.
    source = keys.get("sourceoriginal") or (None if "rowid" in keys else keys.get("source"))
    if source and not found["journal"]:
        found["journal"] = [source]
    return {field: columns for field, columns in found.items() if columns}


def named_like(cells: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame | None:
    """Rename one database's columns to another's `names`.

    Return None unless both are tables of references, and they name some field differently.
    """
    ours, theirs = columns_for(names), columns_for(cells.columns)
    if not all("title" in f and f.keys() & {"abstract", "doi", "pmid"} for f in (ours, theirs)):
        return None
    taken = {name.casefold() for name in names} & {name.casefold() for name in cells.columns}
    pairs = [(theirs[field][0], ours[field][0]) for field in ours if field in theirs]
    renamed = {a: b for a, b in pairs if not taken & {a.casefold(), b.casefold()}}
    if not renamed and (OTHER in ours) == (OTHER in theirs):
        return None
    if OTHER in ours and OTHER not in theirs and "pmid" in theirs:
        pmid = pl.col(theirs["pmid"][0]).cast(pl.String).fill_null("")
        cells = cells.with_columns(pmid.str.replace("^(.)", "PM  - $1").alias(ours[OTHER][0]))
    return cells.rename(renamed)
