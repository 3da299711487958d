"""A real API server's service account tokens, with the settings that docs/govern/sso.md gives."""

import asyncio
import json
import re
from pathlib import Path

import pytest
import yaml

from carnet.client import AsyncCarnet, Forbidden, Unauthenticated
from deploy.checks.kubernetes import api_server
from tests.support.stack import stack

MANUAL = Path(__file__).parents[2] / "docs/govern/sso.md"


async def test_a_workload_needs_no_stored_key(run, programs, database_url, tmp_path):
    with api_server(programs, tmp_path) as kubeconfig:

        def kubectl(*arguments):
            return run("kubectl", f"--kubeconfig={kubeconfig}", "--namespace=shop", *arguments)

        def token(account, *flags):
            (file := tmp_path / account).write_text(kubectl("create", "token", account, *flags))
            return file

        kubectl("create", "namespace", "shop")
        for account in ("support-bot", "stranger", "carnet"):
            kubectl("create", "serviceaccount", account)
        cluster = json.loads(kubeconfig.read_text())["clusters"][0]["cluster"]
        shown = re.search(r"workloads\n.*?```yaml\n(.*?)```", await asyncio.to_thread(MANUAL.read_text), re.S)
        (config := yaml.safe_load(shown[1]))["sso"]["issuers"]["cluster"] |= {
            "issuer": json.loads(kubectl("get", "--raw", "/.well-known/openid-configuration"))["issuer"],
            "jwksUri": f"{cluster['server']}/openid/v1/jwks",
            "jwksCredentialReference": f"file:{token('carnet')}",
            "caBundle": cluster["certificate-authority"],
        }
        async with stack(["journal", "policy", "gateway"], database_url=database_url, config=config) as services:
            async with AsyncCarnet(services.url, services.operator_key) as operator:
                await operator.create_tenant(name="acme")
            async with AsyncCarnet(services.url, token("support-bot", "--audience=carnet")) as workload:
                me = await workload.get_me()
                assert (me.role, me.projects, me.unattended) == ("agent", ("shop",), True)
                token("support-bot", "--audience=carnet", "--duration=10m")
                assert await workload.get_me() == me
                token("support-bot")
                with pytest.raises(Unauthenticated, match="audience"):
                    await workload.get_me()
            async with AsyncCarnet(services.url, token("stranger", "--audience=carnet")) as stranger:
                with pytest.raises(Forbidden, match="No binding"):
                    await stranger.get_me()
