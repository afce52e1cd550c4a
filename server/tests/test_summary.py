"""The summary of skipped tests that ends `make test`."""

from harness.summary import summarize


def test_skips_with_one_remedy_share_a_line():
    reasons = [
        "`make deps-pkcs11` installs nginx",
        "`make deps-pkcs11` installs ssh-add",
        "`make deps-pkcs11` installs nginx",
        "npm is not installed",
        "the other examples work, but go/npm is not installed",
        "needs Docker; run `make test-compose`",
        "this library lacks it",
    ]
    assert list(summarize(reasons)) == [
        "   3  run `make deps-pkcs11`, then `make test`",
        "   2  install go, npm, then `make test`",
        "   1  run `make test-compose`",
        "   1  this library lacks it",
    ]
