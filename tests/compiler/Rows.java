import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;

/** Scores one record a line: names and cells in turn, each "null", a number or ":" and Base64. */
public class Rows {
    public static void main(String[] arguments) throws Exception {
        Scorer.selfCheck();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            Map<String, Object> record = new HashMap<>();
            for (int i = 0; i < words.length; i += 2) record.put((String) cell(words[i]), cell(words[i + 1]));
            try {
                System.out.println(Scorer.score(record) + " " + Scorer.isAnomaly(record));
            } catch (IllegalArgumentException problem) {
                System.out.println("! " + problem.getMessage().replace('\n', ' '));
            }
        }
    }

    static Object cell(String word) {
        if (word.equals("null")) return null;
        if (!word.startsWith(":")) return Double.valueOf(word);
        return new String(Base64.getDecoder().decode(word.substring(1)), StandardCharsets.UTF_8);
    }
}
