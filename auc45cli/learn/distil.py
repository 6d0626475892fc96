"""Distillation: a forest labels rows made up from the real ones, and one tree is grown on those."""

from dataclasses import replace

import numpy as np

from auc45cli.arrays import shares
from auc45cli.data.dataset import Dataset
from auc45cli.learn.grow import grow_tree
from auc45cli.learn.ranks import rank_columns
from auc45cli.learn.samples import at_roots, grow_samples
from auc45cli.model.tree import Flow
from auc45cli.settings import KN, Settings
from auc45cli.threads import in_order


def grow_students(ranks, samples, settings, watch):
    def student(at):
        rng = np.random.default_rng([settings.seed, at])
        data = ranks.data
        rows = samples[at]
        by = [r for c in range(data.n_classes) if len(r := rows[data.labels[rows] == c])]
        T = KN.get("T", 60)
        m = int(np.clip(min(map(len, by)), 8, KN.get("cap", 400)))
        draws = [np.concatenate([rng.choice(r, int(m * KN.get("mul", 1))) for r in by]) for _ in range(T)]
        ts = Settings(
            "teacher",
            "gini",
            placement="midpoint",
            min_leaf=KN.get("ml", 1),
            column_share=KN.get("cs", 1 / 3),
            random_cuts=KN.get("rc", 0),
            seed=settings.seed + at,
            jobs=1,
        )
        F = grow_tree(ranks, at_roots(replace(data, weights=None), draws), ts)
        inner = ~F.is_leaf
        from auc45cli.learn.criteria import gini

        g = gini(F.weights.T)
        imp = shares(np.bincount(F.tests.column[inner], (g - F.child_sums(g))[inner], len(data.levels)))
        S = KN.get("S", 6000) // len(by)
        parts = []
        org = []
        for r in by:
            r = rng.permutation(r)[:1000]
            codes = np.array([c[r] for c in ranks.codes]).astype(float)
            w = imp ** KN.get("iw", 0.5)
            num = data.levels == 0
            Z = codes[num] / ranks.n_codes[num, None] * w[num, None]
            sq = (Z * Z).sum(0)
            dist = sq[:, None] + sq - 2 * Z.T @ Z
            for c in np.flatnonzero(~num):
                dist += (codes[c][:, None] != codes[c]) * (0.25 * w[c] ** 2)
            k = min(KN.get("k", 8), len(r) - 1)
            nb = np.argpartition(dist, k, axis=1)[:, : k + 1]
            a = np.arange(S) % len(r)
            b = nb[a, rng.integers(k + 1, size=S)]
            A, B = codes[:, a], codes[:, b]
            u = rng.random(A.shape if KN.get("cell") else S) * np.ones(A.shape)
            ex = KN.get("ex", 0)
            u = u * (1 + ex) - ex
            mix = np.where(
                num[:, None] & (A > 0) & (B > 0),
                np.clip(np.rint(A + u * (B - A)), 1, ranks.n_codes[:, None] - 1),
                np.where(u < 0.5, A, B),
            )
            re = rng.random(A.shape) < KN.get("re", 0.15)
            mix = np.where(re, np.take_along_axis(codes, rng.integers(len(r), size=A.shape), 1), mix)
            parts.append(mix.astype(int))
            org.append(np.full(S, data.labels[r[0]]))
        mix = np.concatenate(parts, 1)
        org = np.concatenate(org)
        V = np.full(mix.shape, np.nan)
        for c in range(len(mix)):
            kn = mix[c] > 0
            V[c, kn] = mix[c, kn] - 1 if data.levels[c] else data.values[c, ranks.examples[c][mix[c, kn] - 1]]
        n = V.shape[1]
        fl = F.route(V, Flow(np.repeat(np.arange(T), n), np.tile(np.arange(n), T)))
        rt = F.rates()
        p = np.array([np.bincount(fl.row, rt[:, c].take(fl.node), n) for c in range(data.n_classes)]).T / T
        o = KN.get("own", 0)
        p *= 1 - o
        p[np.arange(n), org] += o
        row, lab = np.nonzero(p > 0.01)
        st = Dataset(V[:, row], data.levels, lab, data.n_classes, data.positive, p[row, lab])
        return grow_samples(rank_columns(st, 1), [np.arange(len(st))], replace(settings, jobs=1), lambda l, f: None)[0]

    return list(in_order(student, range(len(samples)), settings.jobs))
