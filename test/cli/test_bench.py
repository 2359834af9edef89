SHORT = ("--runs", 2, "--samples", 2, "--input-size", 96)


def test_json_has_every_figure(augpod):
    result = augpod("bench", "--model", "maskrcnn-tiny", "--masks", "--json", *SHORT).json
    assert set(result["latencies"]) == {
        "augpod", "dense_layers", "stock", "stock_without_masks", "k_passes",
    }  # fmt: skip
    ours, stock = result["latencies"]["augpod"], result["latencies"]["stock"]
    assert abs(stock["times_ours"] * ours["median_ms"] / stock["median_ms"] - 1) < 1e-9
    assert {"trunk", "merge", "masks"} <= set(result["stages_ms"])


def test_the_table_leaves_out_what_was_not_asked_for(augpod):
    outcome = augpod("bench", "--model", "uadet-tiny", "--k-passes", "false", *SHORT)
    assert "stock, one pass" in outcome.out and "K passes" not in outcome.out
