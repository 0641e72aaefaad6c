# Writes the simulated tables that stats.R and the tests both read. No row is a real patient.
# Run from this folder: Rscript simulate.R
set.seed(2021)
n <- 600
severity <- rnorm(n, -1.8, 1.6)
event <- rbinom(n, 1, plogis(severity))
noisy <- function(sd) severity + rnorm(n, 0, sd)
blank <- function(x, chance) ifelse(runif(n) < chance, NA, x)

write.csv(data.frame(
  event,
  risk = signif(plogis(0.6 + 1.3 * noisy(0.7)), 4),
  points = pmax(round(1.5 * noisy(1) + 4), 0),
  falling = round(-noisy(1.5)) * 0.25,                        # Lower is worse.
  patchy = blank(round(noisy(1), 1), 0.1 + 0.2 * event),      # The sickest are likeliest to lack it.
  sparse = blank(round(noisy(2)), 0.3),
  noise = sample(1:5, n, replace = TRUE)
), "simulated_patients.csv", row.names = FALSE, quote = FALSE, na = "")

# A score whose risk rises, dips and levels off.
value <- 0:20
size <- rep(c(150, 90, 60), each = 7)
log_odds <- approx(c(0, 8, 12, 15, 20), c(-4, -0.5, -1.2, 0.6, 0.4), value)$y
write.csv(data.frame(value, events = rbinom(21, size, plogis(log_odds)), size),
          "simulated_plateau.csv", row.names = FALSE, quote = FALSE)
