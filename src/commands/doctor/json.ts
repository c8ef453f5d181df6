import type { JsonOutput } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import type { Check } from './checks.ts';
import type { Diagnosis } from './diagnose.ts';

interface DoctorJson {
  root: string;
  profile: string;
  client: { path: string | null; version: string | null; tested: string };
  checks: DoctorCheckJson[];
  total: number | null;
  costs: { name: string; tokens: number; exclude: string | null; estimated: boolean }[];
}

interface DoctorCheckJson {
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  summary: string;
  findings: { severity: 'error' | 'warning'; message: string; ways: string[] }[];
}

export function toDoctorJson(diagnosis: Diagnosis): JsonOutput {
  return createJsonOutput<DoctorJson>({
    root: diagnosis.root,
    profile: diagnosis.profile,
    client: { path: diagnosis.client.path, version: diagnosis.client.version, tested: diagnosis.client.testedVersion },
    checks: diagnosis.checks.map(toCheckJson),
    total: diagnosis.totalTokens,
    costs: diagnosis.costs.map((cost) => ({
      name: cost.name,
      tokens: cost.tokenCount,
      exclude: cost.excludePattern,
      estimated: cost.isEstimated,
    })),
  });
}

function toCheckJson(check: Check): DoctorCheckJson {
  return {
    name: check.name,
    status: check.status,
    summary: check.summary,
    findings: check.findings.map((finding) => ({
      severity: finding.severity,
      message: finding.message,
      ways: finding.hints,
    })),
  };
}
