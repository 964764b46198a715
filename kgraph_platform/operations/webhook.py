"""Announces a failure, and its recovery, to a webhook."""

from html import escape

import httpx
from pydantic import SecretStr

from kgraph_platform.errors import KgraphError
from kgraph_platform.operations.verdict import POLL_SECONDS, Verdict
from kgraph_platform.operations.watch import News

VERSION = 1


def post(url: SecretStr, news: News, asset: str, check: str, verdict: Verdict, runbook: str) -> None:
    """Post the news. The URL is a secret, so no error names it."""
    if news == "failure":
        text = f"{asset} failed its check {check}. {verdict.detail}\nNext: {verdict.step}\nRunbook: {runbook}"
    else:
        text = f"{asset} passes its check {check} again. {verdict.detail}"
    body = {
        "version": VERSION,
        "event": news,
        "asset": asset,
        "check": check,
        "detail": verdict.detail,
        "next_step": verdict.step or None,
        "runbook": runbook,
        # Escape the text, because chat services show this field and would read <!channel> as a mention.
        "text": escape(f"kgraph: {text}", quote=False),
    }
    try:
        response = httpx.post(url.get_secret_value(), json=body, timeout=POLL_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise KgraphError(f"dagster.webhook_url cannot be reached ({type(error).__name__}).") from None
    if not response.is_success:
        raise KgraphError(f"dagster.webhook_url answered with status {response.status_code}.")
