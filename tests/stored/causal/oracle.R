# What R says of a count matrix: Rscript oracle.R sva|sva_no_group|deseq2 COUNTS SAMPLES OUT
# COUNTS has a row for each gene, and SAMPLES the columns batch and group. It prints CPU seconds.
arguments <- commandArgs(trailingOnly = TRUE)
counts <- as.matrix(read.csv(arguments[2], row.names = 1))
samples <- read.csv(arguments[3], colClasses = "factor")
invisible(suppressMessages(loadNamespace(if (arguments[1] == "deseq2") "DESeq2" else "sva")))

used <- system.time(capture.output(answer <- switch(arguments[1],
  sva = sva::ComBat_seq(counts, samples$batch, samples$group),
  sva_no_group = sva::ComBat_seq(counts, samples$batch),
  deseq2 = {
    data <- DESeq2::DESeqDataSetFromMatrix(counts, samples, ~ batch + group)
    fit <- DESeq2::DESeq(data, quiet = TRUE, minReplicatesForReplace = Inf)
    found <- DESeq2::results(fit, cooksCutoff = FALSE, independentFiltering = FALSE)
    signif(as.matrix(found[c("log2FoldChange", "pvalue", "padj")]), 5)
  }
)))
write.csv(answer, arguments[4], quote = FALSE)
cat(used[["user.self"]] + used[["sys.self"]])
