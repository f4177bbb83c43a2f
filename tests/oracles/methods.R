# Writes R's answers for the method tests. From this folder: Rscript methods.R
# Made with R's cluster package 2.1.8.
library(cluster)
set.seed(1)

centres <- rbind(c(0, 0, 0), c(4, 1, 0), c(1, 5, 2))
points <- round(centres[rep(1:3, c(25, 20, 15)), ] + matrix(rnorm(180), 60), 6)
weight <- sample(1:4, 60, replace = TRUE)
answers <- data.frame(x = points[, 1], y = points[, 2], z = points[, 3], weight = weight)
heights <- list()

for (kind in c("plain", "weighted")) {
  rows <- if (kind == "plain") 1:60 else rep(1:60, weight)
  data <- points[rows, ]
  firsts <- match(1:60, rows)
  for (metric in c("euclidean", "manhattan")) {
    for (k in c(2, 3, 7)) {
      medoids <- pam(data, k, metric = metric)
      answers[[paste("pam", kind, metric, k, sep = "_")]] <-
        rows[medoids$id.med][medoids$clustering[firsts]] - 1
    }
  }
  trees <- list(diana = diana(data))
  for (linkage in c("single", "complete", "average")) {
    trees[[linkage]] <- agnes(data, method = linkage)
  }
  for (name in names(trees)) {
    tree <- as.hclust(trees[[name]])
    heights[[paste(name, kind, sep = "_")]] <- tail(sort(tree$height), 59)
    for (k in c(3, 12)) {
      answers[[paste(name, kind, k, sep = "_")]] <- cutree(tree, k)[firsts]
    }
  }
}

by_average <- function(x, k) list(cluster = cutree(hclust(dist(x), "average"), k))
gap <- do.call(rbind, lapply(c("scaledPCA", "original"), function(space) {
  table <- clusGap(points, by_average, K.max = 6, B = 2000, d.power = 2, spaceH0 = space)$Tab
  data.frame(table, k = maxSE(table[, "gap"], table[, "SE.sim"], method = "Tibs2001SEmax"))
}))

write.csv(answers, "methods_labels.csv", row.names = FALSE, quote = FALSE)
write.csv(signif(data.frame(heights), 10), "methods_heights.csv", row.names = FALSE, quote = FALSE)
write.csv(signif(gap, 10), "methods_gap.csv", row.names = FALSE, quote = FALSE)
