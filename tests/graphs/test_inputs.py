import gzip
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

import w2vfast
from tests.support import train
from w2vfast.graphs.adjacency import adjacency_of
from w2vfast.graphs.forms import read_edges
from w2vfast.settings.resolving import resolve

PLAIN = {("1", "2"): 1, ("2", "3"): 1}
WEIGHTED = {("1", "2"): 0.5, ("2", "3"): 2}


def weights_in(graph, directed=True, **keywords):
    edges = read_edges(
        graph,
        resolve({name: value for name, value in ({"directed": directed} | keywords).items() if value is not None}),
    )
    names = edges.names
    adjacency, _ = adjacency_of(edges)
    return {
        (name, names[adjacency.neighbours[edge]]): np.diff([0, *adjacency.running_weights[start : edge + 1]])[-1]
        if len(adjacency.running_weights)
        else 1
        for name, start, stop in zip(names, adjacency.starts, adjacency.starts[1:], strict=False)
        for edge in range(start, stop)
    }


def saved(content, name="edges.txt"):
    Path(name).write_bytes(content.encode())
    return name


@pytest.mark.parametrize(
    "content",
    [
        "1 2\n2 3",
        "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
        "% a comment\n\n  1   2 \n2\t3 # another\n",
        "\ufeffSource,Target\r\n1,2\r\n2,3\r\n,\r\n",
        'sep=;\nuser;friend\n"1";"2"\n2; 3\n',
        "source,target,\n1,2,\n2,3,\n",
        "1\t2\t\n2\t3\t\n",
        "Target,Source\n2,1\n3,2\n",
        "1 2 {}\n2 3 {'colour': 'red, green'}\n",
        "1.000000000000000000e+00 2.000000000000000000e+00\n2 3.0\n",
    ],
)
def test_edge_lists_as_programs_write_them(content):
    assert weights_in(saved(content)) == PLAIN
    Path("edges.gz").write_bytes(gzip.compress(content.encode()))
    assert weights_in("edges.gz") == PLAIN


def test_nodes_keep_their_names():
    pairs = [("New York", "http://a/#b"), ("007", "7"), ("1" * 22, "a, b")]
    pd.DataFrame(pairs, columns=["from", "to"]).to_csv("edges.csv", index=False)
    for graph in "edges.csv", saved("".join(f"{a}\t{b}\n" for a, b in pairs)), pairs:
        assert set(weights_in(graph)) == set(pairs)
    assert len(weights_in(saved("node1 node2\nnode2 node3\n"))) == 2
    assert weights_in(saved("source,target,from,to\na,b,May,June\n"), source="1", target="2") == {("a", "b"): 1}
    assert len(weights_in(saved("from to\n1 2\n"), no_header=True)) == 2


def test_weights_in_every_form():
    rows = [(1, 2, 0.5), (2, 3, 2)]
    frame = pd.DataFrame(rows, columns=["a", "b", "w"])
    graph = nx.DiGraph()
    graph.add_weighted_edges_from((a, b, np.float64(weight)) for a, b, weight in rows)
    nx.write_edgelist(graph, "dicts.txt")
    nx.write_weighted_edgelist(graph, "plain.txt")
    frame.to_csv("edges.csv", index=False)
    matrix = sparse.coo_array(([0.5, 2, 0], ([1, 2, 3], [2, 3, 1])), (4, 4))
    io.mmwrite("edges.mtx", matrix.tocsr()[1:, 1:])
    for form in rows, np.array(rows), frame, graph, matrix, "dicts.txt", "plain.txt", "edges.csv", "edges.mtx":
        assert weights_in(form, weighted=True) == WEIGHTED
    wide = frame.assign(note="x")[["note", "w", "b", "a"]]
    wide.to_parquet("wide.parquet")
    wide.to_json("wide.jsonl", orient="records", lines=True)
    for form in wide, "wide.parquet", "wide.jsonl", saved("Edges of March\n" + wide.to_csv()):
        assert weights_in(form, source="A", target="b", weight="w") == WEIGHTED
        assert weights_in(form, source="a", target="b") == PLAIN
    assert weights_in("plain.txt", source="1", target="2") == PLAIN


@pytest.mark.parametrize("order", list(permutations(["src", "dst", "amount"])))
def test_the_usual_names_find_their_columns(order):
    frame = pd.DataFrame([(1, 2, 0.5), (2, 3, 2)], columns=["src", "dst", "amount"])[list(order)]
    for form in frame, saved(frame.to_csv(index=False)):
        assert weights_in(form, weighted=True) == WEIGHTED
        assert weights_in(form, weight="amount") == WEIGHTED


def test_a_named_weight_is_not_taken_for_a_node_too():
    with pytest.raises(w2vfast.Error, match="a column is used twice"):
        weights_in(saved("w,a,b\n1,2,3\n"), weight="w")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 3)), min_size=1), st.booleans())
def test_repeats_both_directions_loops_and_zeros(rows, directed):
    matrix = np.zeros((6, 6))
    for a, b, weight in rows:
        matrix[a, b] += weight
    if not directed:
        matrix = np.maximum(matrix, matrix.T)
    expected = {(str(a), str(b)): matrix[a, b] for a, b in zip(*matrix.nonzero(), strict=True)}
    assert weights_in(rows, directed, weighted=True) == expected
    assert weights_in([row[:2] for row in rows if row[2]], directed) == dict.fromkeys(expected, 1)


@pytest.mark.parametrize(
    ("last", "flags", "cause"),
    [
        ("3 4 -1", "--weighted", "is negative"),
        ("3 4", "--weighted", "has 2 cells"),
        ("3 4 {}", "--weighted", "'{}' is not"),
        ("3 4 nan", "--weighted", "weight is missing"),
        ("3 4 heavy", "--weighted", "'heavy'"),
        ("3 4 5 6", "--weighted", "has 4 cells, and the first row has 3"),
    ],
)
def test_a_bad_row_is_named_far_into_a_file(cli, last, flags, cause):
    saved("# comment\n" + "1 2 1\n" * 200_000 + last)
    assert cli(f"graph edges.txt {flags}").failed_with("edges.txt, line 200002", cause)


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("# c\n1 2 3\n", "", "has a third column; give --weighted"),
        ("1 2\n", " --weighted", "name it with --weight"),
        ("1,2\n3", "", "cut short"),
        ("0 1 0 1\n" * 4, "", "has 4 columns"),
        ("1,2,\n" * 200 + "2,3,9\n", "", "line 201 has 3 cells"),
        ("# nothing\n", "", "the graph is empty"),
        ("a b\tc\n", " --save-walks walks", "white space"),
        ("".join(f"{n} {n + 1}\n" for n in range(999)), " --walks 1000000 --walk-length 1000000", "the walks need"),
        ("%%MatrixMarket matrix coordinate pattern general\n999999999999 999999999999 1\n1 2\n", "", "GB of memory"),
    ],
    ids=range(9),
)
def test_what_cannot_be_used_is_refused(cli, content, flags, cause):
    ended = cli(f"graph {saved(content)}{flags}")
    assert ended.status in (1, 2)
    assert ended.failed_with(cause, status=ended.status)


def test_the_command_offers_only_what_means_something(cli):
    assert cli("graph edges.txt --subwords").failed_with("--subwords", status=2)
    with pytest.raises(w2vfast.Error, match="no option 'min_count'"):
        w2vfast.train_graph([(1, 2)], min_count=2)
    with pytest.raises(w2vfast.Error, match="GB of memory"):
        w2vfast.train_graph(sparse.coo_array((10**9, 10**9)))


def test_integer_ids_find_their_rows():
    nodes = w2vfast.train_graph(sparse.csr_array(np.eye(9, k=1)), dim=16, threads=1)
    assert np.array_equal(nodes[np.arange(9)][4], nodes["4"])


def test_train_points_to_graph():
    for graph in sparse.csr_array(np.eye(3)), nx.path_graph(3):
        with pytest.raises(w2vfast.Error, match="train_graph"):
            train(graph)


def edges_of(graph, **keywords):
    return set(weights_in(graph, None, **keywords))


def both_ways(*pairs):
    return {pair for one, other in pairs for pair in ((one, other), (other, one))}


def test_two_sets_of_nodes(cli):
    konect = saved("% bip unweighted\n% 4 3 2\n1 1\n1 2\n2 1\n3 2\n", "out.konect")
    assert len(w2vfast.train_graph(konect, dim=16, threads=1)) == 5
    saved("user,item\n1,1\n1,2\n2,1\n")
    expected = both_ways(("user:1", "item:1"), ("user:1", "item:2"), ("user:2", "item:1"))
    assert edges_of("edges.txt", bipartite=True) == edges_of(pd.read_csv("edges.txt"), bipartite=True) == expected
    assert edges_of("edges.txt", bipartite=False) == both_ways(("1", "1"), ("1", "2"))
    assert edges_of(sparse.csr_array([[0, 1, 0]])) == both_ways(("row:0", "column:1"))
    assert edges_of(saved("user,item\n1,7\n")) == both_ways(("1", "7"))
    for header in "user_id,item_id", "userId,movieId", "shop_id,brand_id":
        assert cli("graph " + saved(f"{header}\n1,1\n1,2\n2,1\n")).failed_with(
            "--bipartite", "--no-bipartite", status=2
        )


def test_an_index_is_no_column():
    frame = pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"]}, index=[5, 3])
    frame.to_parquet("e.parquet")
    for form in (
        "e.parquet",
        saved(frame.to_csv()),
        pd.read_csv("edges.txt"),
        saved('"a" "b"\n"1" "x" "y"\n"2" "y" "z"\n', "r.txt"),
    ):
        for numbers in {}, {"source": "1", "target": "2"}:
            assert set(weights_in(form, **numbers)) == {("x", "y"), ("y", "z")}


@pytest.mark.parametrize(
    "head",
    ["", "gene1,gene2\n", "Genes of March 2025\n", "My graph\nfrom,to\n", "# a, b\n#made by us\n"],
)
@pytest.mark.parametrize("delimiter", [",", " ", "\t"])
def test_titles_and_usual_headers_are_no_edges(head, delimiter):
    content = (head + "TP53,MDM2\nMDM2,EGFR\n").replace(",", delimiter)
    assert set(weights_in(saved(content))) == {("TP53", "MDM2"), ("MDM2", "EGFR")}


def test_a_first_row_is_judged_on_the_whole_file_or_by_the_user(cli):
    assert len(weights_in(saved("a b\n" + "x y\n" * 200_000 + "b c\n"))) == 3
    assert len(weights_in(saved("a b\nc d\ne f\n"))) == 3
    assert cli("graph " + saved("a b\nc d\ne f\nf g\n")).failed_with("--header or --no-header", status=2)
    assert [len(weights_in("edges.txt", header=header)) for header in (True, False)] == [3, 4]


@pytest.mark.parametrize(
    ("name", "content", "edges"),
    [
        ("e.txt", "#cats #dogs {}\n#dogs bob {}\n", [("#cats", "#dogs"), ("#dogs", "bob")]),
        ("e.csv", "source,target\n#1 fan,ann\n", [("#1 fan", "ann")]),
        ("e.csv", "a;1,b\nc;2,b\n", [("a;1", "b"), ("c;2", "b")]),
        ("e.txt", "from to\nParis,_Texas Texas\n", [("Paris,_Texas", "Texas")]),
        ("e.txt", '"from" "to"\n"a" "New York"\n', [("a", "New York")]),
        ("e.txt", "1e+05 2\n100000 3\n", [("100000", "2"), ("100000", "3")]),
        ("e.csv", 'from,to\nann,"x\ny,z"\nann,bob\n', [("ann", "x\ny,z"), ("ann", "bob")]),
        ("e.csv", "source,target\nann,foo {}\n", [("ann", "foo {}")]),
        ("e.csv", "source,target\n Anna ,b\nAnna,c\nNULL,b\nc,\\N\nNaN,c\n", [("Anna", "b"), ("Anna", "c")]),
        ("e.csv", "Source,Target,Id\na,b,7\n", [("a", "b")]),
        ("e.adjlist", "# by networkx\n1 2 3\n2\n3 4\n", [("1", "2"), ("1", "3"), ("3", "4")]),
    ],
    ids=range(11),
)
def test_names_and_signs(name, content, edges):
    assert set(weights_in(saved(content, name))) == set(edges)


@pytest.mark.parametrize(
    "content",
    [
        "1 2 0,5\n2 3 2\n",
        "1;2;0,5\n2;3;2,0\n",
        "1 2 0,5\n2 3 2,0\n",
        "Source,Target,Type,Id,Weight\n1,2,Directed,0,0.5\n2,3,Directed,1,2\n",
    ],
)
@pytest.mark.parametrize("name", ["e.txt", "e.csv"])
def test_decimal_commas_and_gephi(content, name):
    assert weights_in(saved(content, name), weighted=True) == WEIGHTED


@pytest.mark.parametrize(
    ("name", "content", "flags", "cause"),
    [
        ("e.txt", "Paris,_Texas Texas\nAustin,_Texas Texas\n", "", "--delimiter"),
        ("e.csv", "Source,Target,Id\na,b,7\n", " --weighted", "--weight."),
        ("e.csv", "source;target;weight\na;b;0,5\nb;c;1.000\n", "", "line 3: the weight '1.000'"),
        ("e.csv", "source,target\nNA,b\nb,c\n", "", "--missing NA"),
        ("e.csv", "source,target\n4.00638E+12,1\n", "", "too long to be exact"),
        ("e.gml", "graph [\n  node [ id 1 ]\n]\n", "", "networkx.read_gml('e.gml'"),
        ("e.graphml", "<?xml version='1.0'?>\n", "", "networkx.read_graphml("),
        ("e.net", "*Vertices 2\n*Edges\n1 2\n", "", "networkx.read_pajek("),
        ("e.mat", "MATLAB 5.0\0", "", "scipy.io.loadmat("),
        ("e.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n2 3\n", "", "cut short"),
    ],
    ids=range(10),
)
def test_doubts_and_other_formats_name_their_remedy(cli, name, content, flags, cause):
    ended = cli(f"graph {saved(content, name)}{flags}")
    assert ended.status in (1, 2)
    assert ended.failed_with(name, cause, status=ended.status)


@pytest.mark.parametrize("banner", ["%%", "%", "\ufeff%%"])
def test_matrix_market(banner):
    saved(f"{banner}MatrixMarket matrix coordinate real symmetric\n% note\n3 3 3\n2 1 1\n3 2 1\n3 1 0\n")
    assert edges_of("edges.txt") == set(weights_in("edges.txt", directed=True)) == both_ways(*PLAIN)


def test_weights_and_direction_are_as_the_input_says_unless_overruled():
    graph = nx.path_graph(2000)
    assert len(weights_in(graph, directed=True)) == 2 * 1999
    graph[1500][1501]["weight"] = 5
    nx.write_edgelist(graph, "dicts.txt")
    for form in graph, "dicts.txt", nx.to_scipy_sparse_array(graph):
        assert [weights_in(form, None)["1501", other] for other in ("1500", "1502")] == [5, 1]
        assert set(weights_in(form, None, weighted=False).values()) == {1}
    matrix = sparse.coo_array(([0.5, 2], ([1, 2], [2, 3])), (4, 4))
    assert weights_in(matrix, None) == WEIGHTED
    assert set(weights_in(matrix, False)) == both_ways(*PLAIN)


def test_an_edge_index_has_a_column_for_each_edge():
    assert edges_of(np.array([[0, 1, 2, 3], [1, 2, 3, 0]])) == edges_of([(0, 1), (1, 2), (2, 3), (3, 0)])


def test_a_first_edge_whose_nodes_never_come_again_is_not_taken_for_a_header(cli):
    assert cli("graph " + saved("zoe yan\nann bob\nbob cy\ncy ann\n")).failed_with("--no-header", status=2)
    assert len({node for edge in edges_of("edges.txt", no_header=True) for node in edge}) == 5


def test_a_header_of_other_names_in_each_file_is_asked_about():
    files = [saved("who,whom\nann,bob\nbob,cy\n", f"{number}.csv") for number in range(3)]
    with pytest.raises(w2vfast.Error, match="could be a header"):
        weights_in(files)
    assert set(weights_in(files, header=True)) == {("ann", "bob"), ("bob", "cy")}


@pytest.mark.parametrize("names", ["buyer,shop", "protein,ligand", "voter,bill"])
def test_overlapping_numbers_under_any_two_nouns_are_asked_about(cli, names):
    assert cli("graph " + saved(f"{names}\n1,1\n1,2\n2,1\n")).failed_with("--no-bipartite", status=2)


def test_an_index_is_no_column_of_polars_or_arrow():
    saved(",a,b\n0,5,6\n1,6,7\n", "e.csv")
    for frame in polars.read_csv("e.csv"), polars.scan_csv("e.csv").collect(), pyarrow.csv.read_csv("e.csv"):
        assert set(weights_in(frame)) == {("5", "6"), ("6", "7")}


def test_nan_may_be_a_name(cli):
    saved("source,target\nnan,zho\nzho,yue\nyue,nan\n")
    assert cli("graph edges.txt").failed_with("'nan' in 2 rows", "--missing ''", status=2)
    assert len(weights_in("edges.txt", missing="")) == 3
    assert "such as 'nan'" in cli("graph edges.txt --missing nan --dim 16").err


def test_an_entry_that_a_matrix_lists_three_times_is_their_sum():
    matrix = sparse.coo_array(([1, 1, 1, 1], ([0, 0, 0, 1], [1, 1, 1, 2])), (3, 3))
    assert weights_in(matrix, None) == weights_in(matrix.tocsr(), None) == {("0", "1"): 3, ("1", "2"): 1}


def test_the_kinds_of_konect(cli):
    def of(text):
        return weights_in(saved(text), None)

    assert of("% sym multiweighted\n1 2 4 999\n") == {("1", "2"): 4, ("2", "1"): 4}
    assert of("% sym positive\n% 3 3 3\n1 2\n1 2\n2 3\n") == {
        ("1", "2"): 2,
        ("2", "1"): 2,
        ("2", "3"): 1,
        ("3", "2"): 1,
    }
    assert of("% asym unweighted\n1 2\n2 3\n") == PLAIN
    assert cli("graph " + saved("% sym dynamic\n1 2 +1 5\n1 2 -1 6\n")).failed_with(
        "removed", "--no-weighted", status=2
    )
    assert edges_of("edges.txt", weighted=False) == both_ways(("1", "2"))


def test_a_matrix_without_its_banner_is_refused(cli):
    assert cli(f"graph {saved('3 3 2' + chr(10) + '1 2 1', 'm.mtx')} --weighted").failed_with("%%Matrix", status=2)


@pytest.mark.parametrize("edge", ["std::f std::g", "go;n1 go;n2", "Paris,_Texas Dallas,_Texas", "Paris,_Texas Dallas"])
def test_names_that_hold_a_delimiter_are_asked_about(cli, edge):
    one, other = edge.split()
    saved(f"{one} {other}\n{one} {other}x\n")
    assert cli("graph edges.txt").failed_with("--delimiter ' '", status=2)
    assert set(weights_in("edges.txt", delimiter=" ")) == {(one, other), (one, other + "x")}


def test_a_given_delimiter_of_an_adjacency_list():
    saved("New York\tParis\tRome\n", "e.adjlist")
    assert set(weights_in("e.adjlist", delimiter="\\t")) == {("New York", "Paris"), ("New York", "Rome")}


def test_the_name_of_an_attribute_may_hold_an_apostrophe():
    nx.write_edgelist(nx.DiGraph([(1, 2, {"it's": 0.5}), (2, 3, {"it's": 2})]), "dicts.txt")
    assert weights_in("dicts.txt", weight="it's") == WEIGHTED


def test_a_comment_among_the_rows_of_a_csv_file_is_refused(cli):
    assert cli("graph " + saved("source,target\na,b\n# the end\n", "e.csv")).failed_with("e.csv, line 3")
