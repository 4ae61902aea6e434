"""A quick fault campaign. benchmarks/fault_campaign.py runs the long one."""

from campaign import campaign


def test_a_struck_run_ends_as_a_clean_one_and_a_planted_bug_is_caught(tmp_path, s3, bucket):
    with campaign(tmp_path, s3, bucket, pages=240) as stage:
        faults = ["lose_commit_reply", "kill_worker", "throttle", "kill_between_write_and_commit", "second_driver"]
        faults += ["lose_data_reply", "kill_writer", "cut_reply"]
        while faults:
            stage.round(faults)
        verdict = stage.verdict
        assert (verdict.faults.total(), verdict.lost, verdict.doubled, verdict.complaints) == (8, 0, 0, [])

        stage.bug = "forgetful"
        stage.round(["kill_between_pages_and_documents"])
        assert verdict.doubled > 0
