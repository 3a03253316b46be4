import java.util.Map;

/** Scores two hosts with the class that `fifc export --target java` wrote. */
public class DeployJava {
    public static void main(String[] arguments) {
        Scorer.selfCheck();
        for (int bytesOut : new int[] {10_000, 9_000_000}) {
            Map<String, Object> host =
                Map.of("requests", 80, "bytes_out", bytesOut, "post_rate", 0.1, "protocol", "https");
            System.out.println("score " + Scorer.score(host) + ", alert " + Scorer.isAnomaly(host));
        }
    }
}
