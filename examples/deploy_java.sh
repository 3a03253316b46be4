#!/bin/sh
# Train on synthetic traffic, export a Java class, and call it with nothing but a JDK.
set -e
examples=$(dirname "$0")

fifc train "$examples/synthetic_traffic.csv" --model traffic.fifc > /dev/null
fifc export --model traffic.fifc --target java --out generated/java
javac -d generated/java/classes generated/java/Scorer.java "$examples/DeployJava.java"
java -cp generated/java/classes DeployJava
