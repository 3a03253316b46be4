import java.io.*;
import java.util.*;
import java.util.function.IntToDoubleFunction;

/** Reads tab-separated rows, and prints the best nanoseconds a row for each argument: array, map or batch. */
public class Timing {
    public static void main(String[] arguments) throws IOException {
        List<Object[]> arrays = new ArrayList<>();
        List<Map<String, Object>> maps = new ArrayList<>();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            Object[] cells = Arrays.stream(line.split("\t")).map(Timing::cell).toArray();
            Map<String, Object> map = new HashMap<>();
            for (int i = 0; i < cells.length; i++) map.put(Scorer.FEATURES.get(i), cells[i]);
            arrays.add(cells);
            maps.add(map);
        }
        Object[][] cells = arrays.toArray(new Object[0][]);
        boolean allNumbers = Arrays.stream(cells[0]).allMatch(cell -> cell instanceof Double);
        double[][] numbers = !allNumbers ? null : Arrays.stream(cells)
            .map(row -> Arrays.stream(row).mapToDouble(cell -> (Double) cell).toArray()).toArray(double[][]::new);
        for (String call : arguments) {
            double time = call.equals("array") ? best(row -> Scorer.score(cells[row]), cells.length)
                : call.equals("map") ? best(row -> Scorer.score(maps.get(row)), cells.length)
                : best(run -> (allNumbers ? Scorer.scoreBatch(numbers) : Scorer.scoreBatch(cells))[0], 1);
            System.out.println(time / cells.length);
        }
    }

    static Object cell(String text) {
        return text.matches("-?[0-9].*") ? Double.valueOf(text) : text;
    }

    /** It runs for three seconds, which gives the JIT compiler time to finish. */
    static double best(IntToDoubleFunction score, int calls) {
        double best = Double.POSITIVE_INFINITY, total = 0;
        for (long end = System.nanoTime() + 3_000_000_000L; System.nanoTime() < end; ) {
            long start = System.nanoTime();
            for (int call = 0; call < calls; call++) total += score.applyAsDouble(call);
            best = Math.min(best, System.nanoTime() - start);
        }
        return total > 0 ? best : Double.NaN;
    }
}
