import type { JsonOutput } from '../../terminal/invocation.ts';
import { createJsonOutput, type SectionPositionJson } from '../../terminal/json.ts';
import type { Explanation, SectionExplanation } from './explain.ts';

interface ExplainJson {
  profile: string;
  sections: SectionJson[];
  generated: boolean;
  found: { kind: string; name: string; owner: string; file?: string; hiddenBy?: string }[];
}

interface SectionJson extends SectionPositionJson {
  outputs: { path: string; team: boolean }[];
  replaces: SectionPositionJson[];
  patches?: string[];
  reason: string | null;
  loads?: boolean;
  item?: string;
}

export function toExplainJson(explanation: Explanation): JsonOutput {
  return createJsonOutput<ExplainJson>({
    profile: explanation.profile,
    sections: explanation.sections.map(toSectionJson),
    generated: explanation.isGenerated,
    found: explanation.unmanagedItems.map((item) => ({
      kind: item.kind,
      name: item.name,
      owner: item.owner,
      file: item.file,
      hiddenBy: item.maskingRoot,
    })),
  });
}

function toSectionJson(section: SectionExplanation): SectionJson {
  return {
    header: section.header,
    file: section.file,
    line: section.line,
    outputs: section.outputs.map((output) => ({ path: output.path, team: output.isTeam })),
    replaces: section.replacedSections.map((replaced) => ({
      header: replaced.header,
      file: replaced.file,
      line: replaced.line,
    })),
    patches: section.patches,
    reason: section.reason,
    loads: section.isStillLoaded,
    item: section.itemOrigin,
  };
}
