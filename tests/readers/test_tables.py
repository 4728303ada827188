"""Tables as people save them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

import pcc_stats as ps
from tests.helpers import survivors

IDS = ["007", "NA", "P 3", "Müller", "1e5", "P6"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 4)).round(4), IDS, ["NA", "007", "TP53", "2099"])
X.iloc[1, 2], X.iloc[0, 0] = np.nan, 1234.5
CLINICAL = pd.DataFrame(
    {
        "time": [1.5, 2, 0, 11.25, 3, 4],
        "event": [1, 0, 1, 1, 0, 0],
        "age": [50, np.nan, 61, 70, 45, 38],
        "er": ["+", "-", "+", "-", np.nan, "+"],
        "treatment": ["None", "tam, then AI", "None", "chemo", "chemo", 'a "trial"'],
    },
    IDS,
)


def csv(table, **options):
    return table.to_csv(index_label=options.pop("index_label", "sample"), **{"lineterminator": "\n"} | options)


def workbook(table, notes=False, **options):
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        if notes:
            pd.DataFrame({"Exported by hand": []}).to_excel(book, sheet_name="notes", index=False)
        table.to_excel(book, index_label="sample", **options)
    return content.getvalue()


FORMS = {
    "plain.csv": csv,
    "tabs.TSV": lambda table: csv(table, sep="\t"),
    "decimal commas.csv": lambda table: csv(table, sep=";", decimal=","),
    "quoted decimal commas.csv": lambda table: csv(table, decimal=","),
    "thousands.csv": lambda table: csv(table, sep=";", decimal=",").replace("1234,5", "1.234,5"),
    "sep line.csv": lambda table: "sep=;\n" + csv(table, sep=";"),
    "bom.csv": lambda table: csv(table).encode("utf-8-sig"),
    "unicode.txt": lambda table: csv(table, sep="\t").encode("utf-16"),
    "cr.csv": lambda table: csv(table, lineterminator="\r"),
    "crlf.csv": lambda table: csv(table, lineterminator="\r\n"),
    "title.csv": lambda table: "Breast cohort, 2020\nExported,today\n\n" + csv(table),
    "padded title.csv": lambda table: "Cohort,,,,\n,,,,\n" + csv(table) + "Source: the registry,,,,\n",
    "comments.csv": lambda table: "# made by a script\n#a,b,c,d,e\n" + csv(table),
    "empty rows.csv": lambda table: "\n" + csv(table).replace("\n", "\n\n  \n,,,\n"),
    "spaces.tsv": lambda table: csv(table, sep="\t").replace("\t", " \t ").replace("\n", "\u00a0\n"),
    "trailing separator.csv": lambda table: csv(table).replace("\n", ",\n"),
    "R.txt": lambda table: csv(table, sep=" ", index_label=False, quoting=2, na_rep="NA"),
    "decomposed.csv": lambda table: csv(table).replace("ü", "u\u0308"),
    "gzip.csv.gz": lambda table: gzip.compress(csv(table).encode()),
    "sheet.xlsx": workbook,
    "later sheet.xlsx": lambda table: workbook(table, notes=True, startrow=2, startcol=1),
    "sheet.xlsx.gz": lambda table: gzip.compress(workbook(table)),
    "table.parquet": lambda table: table.to_parquet(),
    **{
        f"missing {place}.csv": lambda table, word=word: csv(table, na_rep=word)
        for place, word in enumerate(["NA", "n/a", "NaN", "NULL", ".", "?", "#N/A", "[Not Available]"])
    },
}


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_names=False, check_exact=True)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_clean_result(saved, form):
    assert_same(ps.read_clinical(saved(FORMS[form](CLINICAL), form)), CLINICAL)
    assert_same(ps.read_expression(saved(FORMS[form](X), form), genes_in="columns"), X)
    assert_same(ps.read_expression(saved(FORMS[form](X.T), form), genes_in="rows"), X)


@pytest.mark.parametrize("turned", [False, True])
def test_the_clinical_ids_settle_the_direction_in_any_order_and_case(saved, turned):
    genes = X.add_prefix("g")
    shouting = genes.rename(index=str.upper)
    path = saved(csv(shouting.T if turned else shouting))
    clinical = saved(csv(CLINICAL[::-1].rename(columns=str.upper), index_label="Array"), "clinical.csv")
    cohort = ps.read_cohort(path, clinical)
    assert_same(cohort.X, genes)
    assert cohort.y.time.tolist() == CLINICAL["time"].tolist()
    with pytest.raises(ps.InputError, match="rows or its columns"):
        ps.read_expression(path)
    with pytest.raises(ps.InputError, match="the patients' ids are there"):
        ps.read_cohort(path, clinical, genes_in="columns" if turned else "rows")


def test_outcomes_in_the_same_table_never_become_genes(saved):
    path = saved(csv(CLINICAL.assign(nodes=np.arange(6)).join(X)))
    cohort = ps.read_cohort(path, clinical_columns=["Nodes"])
    assert_same(cohort.X, X)
    assert_same(cohort.clinical, CLINICAL.assign(nodes=np.arange(6)))
    with pytest.warns(ps.InputWarning, match="not expression.*time, event"):
        assert "event" not in ps.read_expression(path, genes_in="columns")
    assert_same(ps.read_cohort(path, saved(csv(cohort.clinical), "clinical.csv"), genes_in="columns").X, X)


def test_patients_on_one_side_only_are_counted(saved):
    with pytest.warns(ps.InputWarning, match="1 samples have no clinical data.*007"):
        cohort = ps.read_cohort(saved(csv(X[:-1].add_prefix("g"))), CLINICAL[1:])
    assert cohort.X.index.tolist() == cohort.clinical.index.tolist() == IDS[1:-1]
    assert "1 patients have no expression" in str(cohort)
    with pytest.raises(ps.InputError, match="None of the patients"):
        ps.read_cohort(saved(csv(X)), CLINICAL.add_prefix("x", axis=0))


def test_dates_for_genes_and_repeated_genes_are_reported(saved):
    with pytest.warns(ps.InputWarning, match="look like dates: 1-Mar, 2-Sep"):
        found = ps.read_expression(saved("gene,a,b\n1-Mar,1,2\n2-Sep,3,4\nNA,5,6\n"), genes_in="rows")
    assert found.columns.tolist() == ["1-Mar", "2-Sep", "NA"]
    with pytest.warns(ps.InputWarning, match="repeats the gene ids ESR1"):
        cohort = ps.read_cohort(saved("gene,a,b\nESR1,1,2\nESR1,3,9\n"), genes_in="rows")
    assert ps.collapse_probes(cohort).X.to_dict("list") == {"ESR1": [3, 9]}


def test_an_id_may_begin_like_a_comment(saved):
    assert ps.read_clinical(saved("# a, note\nid,age\n#1,40\n2,50\n#3,60\n")).index.tolist() == ["#1", "2", "#3"]


def test_codes_stay_text_and_a_category_has_one_spelling(saved):
    table = ps.read_clinical(
        saved("id,zip,er,allele,size\n1,007,Pos,Aa,-99\n2,120,POS,aa,3\n3,9,Pos,AA,-\n"), missing=-99
    )
    assert table.iloc[:, :3].to_numpy().T.tolist() == [["007", "120", "9"], ["Pos"] * 3, ["Aa", "aa", "AA"]]
    assert table["size"].isna().tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gene;a;b\nX;1,234;2\nY;5;6\n", "1,234 could be a decimal or a number of thousands"),
        ("gene;a;b\nX;1,5;2,5\nY;5.25;6,1\n", r"Line 3 .* '5.25' in column 'a'"),
        ("gene,a,b\nX,1.5,2\nY,<0.1,6\n", r"Line 3 .* '<0.1' in column 'a'"),
        ("gene,a,b\nX,1.5,2\nZ,1,2\nY,6\n", "Line 4 .* 2 cells, but the header has 3"),
        ('gene,a,b\nX,1.5,2\n"Y,6,7\n', "Line 3 .* quote"),
        ("gene,a,a\nX,1,2\nY,3,4\n", "several patients with the id 'a'"),
        ("X,1.5,2.5\nY,3.5,4.5\n", "no header"),
        ("a,b\n1.5,2.5\n3.5,4.5\n", "no ids for its rows"),
        ("gene,a,b\n,1,2\nY,3,4\n", "Line 2 .* no id"),
        ("gene,a,b\n", "no rows of data"),
        ("", "empty"),
        ("gene,Müller\nX,1\n".encode("cp1252"), "encoding='cp1252'"),
        (gzip.compress(b"gene,a,b\nX,1,2\n", mtime=0)[:-6], "incomplete"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(saved, content, message):
    with pytest.raises(ps.InputError, match=message):
        ps.read_expression(saved(content), genes_in="rows")


def test_the_options_that_errors_ask_for(saved):
    assert ps.read_expression(saved("g;a\nX;1,234\nY;5\n"), genes_in="rows", decimal=",").iloc[0, 0] == 1.234
    assert_same(ps.read_clinical(saved(csv(CLINICAL).encode("cp1252")), encoding="cp1252"), CLINICAL)
    with pd.ExcelWriter(path := saved(b"", "two.xlsx")) as book:
        X.to_excel(book, sheet_name="genes")
        CLINICAL.to_excel(book, sheet_name="patients")
    with pytest.raises(ps.InputError, match="sheet=: 'genes', 'patients'"):
        ps.read_clinical(path)
    assert_same(ps.read_clinical(path, sheet="patients"), CLINICAL)
    with pytest.raises(ps.InputError, match="Name it with id="):
        ps.read_clinical(saved("time,event\n1,0\n2,1\n"))
    with pytest.raises(ps.InputError, match="repeats the ids a, on lines 2, 4"):
        ps.read_clinical(saved("sample,event\na,0\nb,1\na,1\n"))


def test_a_table_of_many_blocks(saved, monkeypatch):
    monkeypatch.setattr("pcc_stats.readers.layout._BLOCK_CHARACTERS", 2000)
    table = ps.datasets.simulate(400, 8).X.mask(lambda values: values > 2.5)
    assert_same(ps.read_expression(saved(csv(table)), genes_in="columns"), table)
    with pytest.raises(ps.InputError, match=r"Line 402 .* 'oops' in column 'G8'"):
        ps.read_expression(saved(csv(table) + "last,1,2,3,4,5,6,7,oops"), genes_in="columns")


@pytest.mark.parametrize("form", ["plain.csv", "gzip.csv.gz", "sheet.xlsx", "table.parquet"])
def test_input_past_the_limit_is_refused(saved, monkeypatch, form):
    path = saved(FORMS[form](pd.DataFrame(np.zeros((300, 50))).add_prefix("g").add_prefix("p", axis=0)), form)
    monkeypatch.setenv("PCC_STATS_MAX_BYTES", "50000")
    for read in (ps.read_clinical, lambda path: ps.read_expression(path, genes_in="rows")):
        with pytest.raises(ps.InputError, match="too large"):
            read(path)


def test_a_file_that_would_expand_past_memory_is_refused_before_it_is_parsed(saved, monkeypatch):
    monkeypatch.setenv("PCC_STATS_MAX_BYTES", str(10**9))
    with pytest.raises(ps.InputError, match=r"content of .* too large: about [45],\d+ MB"):
        ps.read_expression(saved(gzip.compress(b"\n" * 10**7) * 500), genes_in="rows")


@pytest.mark.filterwarnings("ignore::pcc_stats.errors.InputWarning")
@pytest.mark.parametrize(
    "form", ["plain.csv", "decimal commas.csv", "R.txt", "unicode.txt", "sheet.xlsx", "table.parquet"]
)
def test_damage_gives_a_table_or_an_input_error(saved, form):
    assert (
        0
        < survivors(saved, FORMS[form](CLINICAL.join(X)), form, [ps.read_clinical, ps.read_cohort, ps.read_features])
        < 1
    )
