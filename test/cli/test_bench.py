SHORT = ("--runs", 2, "--samples", 2, "--input-size", 96, "--runtime", "torch")


def test_json_has_every_figure(augpod):
    result = augpod("bench", "--model", "maskrcnn-tiny", "--masks", "--json", *SHORT).json
    latencies, stages = result["latencies"], result["stages_ms"]
    assert set(latencies) == {"augpod", "stock", "stock_without_masks", "k_passes"}
    assert all(0 < item["median_ms"] <= item["p99_ms"] for item in latencies.values())
    assert set(stages) == {"network", "resize_and_merge", "brighten_calibrate_and_mask"}
    assert min(stages.values()) > 0
    assert (result["samples"], result["input_size"], result["frame_size"]) == (2, 96, [640, 480])


def test_the_table_leaves_out_what_was_not_asked_for(augpod):
    outcome = augpod("bench", "--model", "uadet-tiny", "--k-passes", "false", *SHORT)
    assert "stock, one pass" in outcome.out and "K passes" not in outcome.out
