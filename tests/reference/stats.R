# Writes stats/*.csv, the numbers that tests/stats expects, from the stored simulated tables.
# Run from this folder: Rscript stats.R   (last run with R 4.2.2, pROC 1.18.0 and rms 6.5.0)
suppressMessages({library(pROC); library(rms)})
d <- read.csv("simulated_patients.csv")
plateau <- read.csv("simulated_plateau.csv")
scores <- setdiff(names(d), "event")
tight <- glm.control(epsilon = 1e-14, maxit = 100)

save_rows <- function(name, items, row) {
  table <- do.call(rbind, lapply(items, row))
  write.csv(table, file.path("stats", paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}
curve_of <- function(name, rows = d) roc(rows$event, rows[[name]], levels = 0:1, direction = "<")
wilson <- function(x, n) suppressWarnings(prop.test(x, n, correct = FALSE))$conf.int

save_rows("proportion", list(c(0, 10), c(1, 1), c(3, 7), c(95, 100), c(17, 2e6)), function(x) {
  data.frame(successes = x[1], total = x[2], low = wilson(x[1], x[2])[1], high = wilson(x[1], x[2])[2])
})

save_rows("auroc", scores, function(name) {
  ci <- ci.auc(curve_of(name), method = "delong")
  data.frame(score = name, value = ci[2], low = ci[1], high = ci[3])
})

# Two million rows with heavy ties: every patient of the plateau table, 1,000 times over.
save_rows("auroc_large", 1000, function(times) {
  counts <- times * c(plateau$events, plateau$size - plateau$events)
  rows <- data.frame(event = rep(rep(1:0, each = 21), counts), value = rep(rep(plateau$value, 2), counts))
  ci <- ci.auc(curve_of("value", rows), method = "delong")
  data.frame(times, value = ci[2], low = ci[1], high = ci[3])
})

save_rows("paired", combn(scores, 2, simplify = FALSE), function(pair) {
  shared <- d[complete.cases(d[pair]), ]
  test <- roc.test(curve_of(pair[1], shared), curve_of(pair[2], shared), method = "delong", paired = TRUE)
  data.frame(a = pair[1], b = pair[2], n = nrow(shared), events = sum(shared$event),
             auroc_a = test$estimate[1], auroc_b = test$estimate[2],
             low = test$conf.int[1], high = test$conf.int[2], z = test$statistic, p = test$p.value)
})

save_rows("cutoffs", sort(unique(d$points))[-1], function(threshold) {
  wanted <- c("tp", "fp", "fn", "tn", "sensitivity", "specificity", "accuracy", "ppv", "npv", "fnr", "fdr")
  at <- coords(curve_of("points"), threshold - 0.5, input = "threshold", ret = wanted)
  ppv <- wilson(at$tp, at$tp + at$fp)
  data.frame(threshold, at, ppv_low = ppv[1], ppv_high = ppv[2])
})

save_rows("logistic", c("plain", "offset"), function(kind) {
  shift <- if (kind == "offset") qlogis(d$risk) else rep(0, nrow(d))
  fit <- glm(event ~ points + falling + noise, binomial, d, offset = shift, control = tight)
  data.frame(kind, coefficient = coef(fit), se = sqrt(diag(vcov(fit))), deviance = deviance(fit))
})

save_rows("ridge", 25, function(penalty) {
  x <- as.matrix(d[c("points", "falling", "noise")])
  fit <- lrm.fit(x, d$event, penalty.matrix = diag(penalty, 3), eps = 1e-10)
  data.frame(penalty, coefficient = coef(fit), se = sqrt(diag(fit$var)))
})

local({
  logit <- qlogis(d$risk)
  shifted <- glm(d$event ~ 1, binomial, offset = logit, control = tight)
  joint <- glm(d$event ~ logit, binomial, control = tight)
  summary <- val.prob(d$risk, d$event, pl = FALSE)
  rows <- list(
    observed_expected = c(mean(d$event), wilson(sum(d$event), nrow(d))) / mean(d$risk),
    intercept = c(coef(shifted), confint.default(shifted)),
    joint_intercept = c(summary["Intercept"], confint.default(joint)[1, ]),
    slope = c(summary["Slope"], confint.default(joint)[2, ]),
    brier = c(summary["Brier"], NA, NA)
  )
  save_rows("calibration", names(rows), function(name) {
    data.frame(measure = name, value = rows[[name]][1], low = rows[[name]][2], high = rows[[name]][3])
  })
})

save_rows("benefit", c(0, 0.05, d$risk[1:3], 0.5, 0.99), function(threshold) {
  worth <- ifelse(d$event == 1, 1, -threshold / (1 - threshold))
  data.frame(threshold, model = mean(worth * (d$risk >= threshold)), all = mean(worth))
})

save_rows("mann_whitney", scores, function(name) {
  data.frame(score = name, p = wilcox.test(d[[name]] ~ d$event, exact = FALSE)$p.value)
})

save_rows("chi_square", list(c(12, 5, 7, 15), c(10, 10, 10, 11), c(1, 0, 3, 9), c(30, 12, 8, 14, 3, 9)), function(x) {
  p <- suppressWarnings(chisq.test(matrix(x, ncol = 2, byrow = TRUE)))$p.value
  data.frame(two_columns = paste(x, collapse = " "), p)
})

save_rows("risk_line", scores, function(name) {
  fit <- glm(d$event ~ d[[name]], binomial, control = tight)
  data.frame(score = name, intercept = coef(fit)[1], slope = coef(fit)[2], deviance = deviance(fit))
})

# The best curve that never falls, found by trying every set of segments that could be held flat.
local({
  value <- rep(plateau$value, plateau$size)
  event <- unlist(Map(function(k, n) rep(1:0, c(k, n - k)), plateau$events, plateau$size))
  events_so_far <- cumsum(plateau$events) / sum(plateau$events)
  inner <- sapply(c(0.095, 0.345, 0.655, 0.905), function(q) min(plateau$value[events_so_far >= q], 19))
  knots <- c(0, inner, 20)
  ramps <- function(x) cbind(1, sapply(1:5, function(i) approx(knots[i + 0:1], 0:1, x, rule = 2)$y))
  fits <- apply(cbind(TRUE, expand.grid(rep(list(c(FALSE, TRUE)), 5))), 1, function(free) {
    fit <- glm.fit(ramps(value)[, free, drop = FALSE], event, family = binomial(), control = tight)
    list(deviance = if (all(coef(fit)[-1] >= 0)) fit$deviance else Inf,
         log_odds = ramps(knots)[, free, drop = FALSE] %*% coef(fit))
  })
  best <- fits[which.min(sapply(fits, `[[`, "deviance"))]
  line <- deviance(glm(event ~ value, binomial, control = tight))
  save_rows("risk_curve", best, function(fit) {
    data.frame(knots, fit, p = pchisq(line - fit$deviance, length(inner), lower.tail = FALSE))
  })
})
