"""Every kind of finding."""

from ccbert_hook.findings import undoes_fix
from ccbert_hook.findings.slips.proposers import PROPOSERS

KINDS = [undoes_fix.KIND, *(proposer.KIND for proposer in PROPOSERS)]
