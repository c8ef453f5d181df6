/// <reference types="node" preserve="true" />

import { createProjectContext, type DeployPlan, planDeploy } from './deploy/plan-deploy.ts';
import { runWithPublicErrors } from './library/errors.ts';
import { type PublicPlan, toPublicPlan } from './library/plan.ts';
import { loadValidSource } from './load/load-valid-source.ts';
import { discoverFiles } from './project/discover.ts';
import { openProject } from './project/open-project.ts';
import { applyPlan } from './reconcile/execute.ts';
import { createReport } from './reconcile/report.ts';
import type { Source } from './source/model.ts';
import type { Project } from './state/project.ts';
import { type ProblemJson, type ReportJson, toProblemJson, toReportJson } from './terminal/json.ts';
import { openWorkspace } from './workspace/workspace.ts';

export {
  PublicConflictError as ConflictError,
  PublicRefusal as Refusal,
  PublicSourceError as SourceError,
  PublicUsageError as UsageError,
} from './library/errors.ts';
export type {
  PublicChange as Change,
  PublicConflict as Conflict,
  PublicEdit as Edit,
  PublicPlan as Plan,
} from './library/plan.ts';
export type { ProblemJson as Problem, ReportJson as Report, TouchedJson as Touched } from './terminal/json.ts';
export type { PublicDeployOptions as DeployOptions, PublicLoaded as Loaded };

interface PublicLoadOptions {
  root?: string;
}

interface PublicDeployOptions {
  profile?: string;
  force?: boolean;
  keepMemory?: boolean;
  moveMemory?: boolean;
  /** Plans as if the project were trusted, and records that trust when the plan is applied. */
  trust?: boolean;
}

/** A project's source, loaded and validated. */
interface PublicLoaded {
  readonly root: string;
  readonly profiles: string[];
  readonly warnings: ProblemJson[];
}

const loadedSources = new WeakMap<PublicLoaded, { project: Project; source: Source }>();
const deployPlans = new WeakMap<PublicPlan, DeployPlan>();

/** Reads the source at `root`, or at or above the working directory. Throws `SourceError` with every problem in it. */
export function load(options: PublicLoadOptions = {}): PublicLoaded {
  return runWithPublicErrors(() => {
    const project = openProject(options.root);
    const source = loadValidSource(project, discoverFiles(project));
    const loaded: PublicLoaded = {
      root: project.root,
      profiles: [...source.profiles.keys()],
      warnings: source.problems.map(toProblemJson),
    };
    loadedSources.set(loaded, { project, source });
    return loaded;
  });
}

/** Plans a deploy against the current state of the disk. Writes nothing. */
export function plan(loaded: PublicLoaded, options: PublicDeployOptions = {}): PublicPlan {
  const { project, source } = loadedSources.get(loaded) ?? {};
  if (!project || !source) throw new TypeError('The first argument of plan() must be the return value of load().');
  return runWithPublicErrors(() => {
    const deployPlan = planDeploy(createProjectContext(openWorkspace(openProject(project.root)), source), {
      profile: options.profile,
      force: options.force,
      keepMemory: options.keepMemory,
      moveMemory: options.moveMemory,
      trust: options.trust === true,
    });
    const publicPlan = toPublicPlan(deployPlan);
    deployPlans.set(publicPlan, deployPlan);
    return publicPlan;
  });
}

/** Applies a plan. Throws `ConflictError` if it has conflicts, and `Refusal` if the disk has changed since. */
export function apply(publicPlan: PublicPlan): ReportJson {
  const deployPlan = deployPlans.get(publicPlan);
  if (!deployPlan) throw new TypeError('The argument of apply() must be the return value of plan().');
  return runWithPublicErrors(() => {
    applyPlan(deployPlan);
    return toReportJson(createReport(deployPlan));
  });
}
