import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Scores one record a line: names and cells in turn, each "null", a number or ":" and Base64. */
public class Rows {
    public static void main(String[] arguments) throws Exception {
        Scorer.selfCheck();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        List<Map<String, Object>> batch = new ArrayList<>();
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            Map<String, Object> record = new HashMap<>();
            for (int i = 0; i < words.length; i += 2) record.put((String) cell(words[i]), cell(words[i + 1]));
            try {
                if (arguments.length > 0) batch.add(record);
                else System.out.println(Scorer.score(record) + " " + Scorer.isAnomaly(record));
            } catch (IllegalArgumentException problem) {
                System.out.println("! " + problem.getMessage().replace('\n', ' '));
            }
        }
        // A handful of rows would go through the if/else, so they are repeated.
        int count = batch.size();
        while (count > 0 && batch.size() < 16) batch.add(batch.get(0));
        double[] scores = Scorer.scoreBatch(batch);
        for (int row = 0; row < count; row++) System.out.println(scores[row] + " " + (scores[row] > Scorer.THRESHOLD));
    }

    static Object cell(String word) {
        if (word.equals("null")) return null;
        if (!word.startsWith(":")) return Double.valueOf(word);
        return new String(Base64.getDecoder().decode(word.substring(1)), StandardCharsets.UTF_8);
    }
}
