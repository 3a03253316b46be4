import com.example.MyModel;
import java.time.*;
import java.util.*;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Calls a model of size, status and the hour of seen, in every way that a caller might. */
public class Calls {
    public static void main(String[] arguments) {
        MyModel.selfCheck();
        System.out.println(MyModel.FEATURES);
        Instant seen = Instant.parse("2024-01-10T03:30:00Z");
        Object[] times = {
            seen, seen.getEpochSecond(), Date.from(seen), seen.atZone(ZoneId.of("Asia/Tokyo")),
            LocalDateTime.ofInstant(seen, ZoneOffset.UTC),
        };
        Set<Double> scores = new HashSet<>();
        for (Object time : times) {
            for (Object status : new Object[] {"404", " 404", 404, 404L, 404.0}) {
                scores.add(MyModel.score(new Object[] {5, status, time}));
            }
        }
        scores.add(MyModel.score(new double[] {5, 404, seen.getEpochSecond()}));
        scores.add(MyModel.score(map("seen", seen, " SIZE", 5f, "Status", 404, "extra", "x")));
        System.out.println(scores);

        TimeZone.setDefault(TimeZone.getTimeZone("Asia/Tokyo"));
        double day = MyModel.score(new Object[] {5, 404, LocalDate.of(2024, 1, 10)});
        if (MyModel.score(new Object[] {5, 404, java.sql.Date.valueOf("2024-01-10")}) != day) throw new AssertionError();
        double[][] numbers = new double[1000][];
        Arrays.setAll(numbers, n -> new double[] {n / 100.0, n % 2 * 200, n * 1000});
        if (!Arrays.equals(MyModel.scoreBatch(numbers), Arrays.stream(numbers).mapToDouble(MyModel::score).toArray())) throw new AssertionError();

        double[] alone = IntStream.range(0, 5000).mapToDouble(Calls::scoreOf).toArray();
        double[] together = IntStream.range(0, 5000).parallel().mapToDouble(Calls::scoreOf).toArray();
        System.out.println(Arrays.equals(alone, together));

        refused(() -> MyModel.score(map("seen", seen, "status", 404)));
        refused(() -> MyModel.score(map("seen", seen, "status", 404, "Size", 1, "SIZE", 2)));
        refused(() -> MyModel.isAnomaly(new Object[] {"lots", 404, seen}));
        refused(() -> MyModel.score(new Object[] {5, 404, LocalTime.NOON}));
        refused(() -> MyModel.score(new Object[] {5, new int[0], seen}));
        refused(() -> MyModel.score(new double[] {5, 404}));
        refused(() -> MyModel.scoreBatch(new Object[][] {{5, 404, seen}, {"lots", 404, seen}}));
    }

    static double scoreOf(int n) {
        return MyModel.score(map("size", n / 500.0, "status", n % 2 * 200, "seen", n * 1000));
    }

    static Map<String, Object> map(Object... pairs) {
        Map<String, Object> map = new HashMap<>();
        for (int i = 0; i < pairs.length; i += 2) map.put((String) pairs[i], pairs[i + 1]);
        return map;
    }

    static void refused(Supplier<Object> call) {
        try {
            System.out.println("not refused: " + call.get());
        } catch (IllegalArgumentException problem) {
            System.out.println(problem.getMessage());
        }
    }
}
