import java.io.*;
import java.util.*;
import java.util.function.IntToDoubleFunction;

/** Prints the best nanoseconds a row for Scorer.score on arrays, on maps, and for scoreBatch, of tab-separated rows. */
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
        System.out.println(best(row -> Scorer.score(arrays.get(row)), arrays.size()));
        System.out.println(best(row -> Scorer.score(maps.get(row)), maps.size()));
        Object[][] cells = arrays.toArray(new Object[0][]);
        boolean allNumbers = Arrays.stream(cells[0]).allMatch(cell -> cell instanceof Double);
        double[][] numbers = !allNumbers ? null : Arrays.stream(cells)
            .map(row -> Arrays.stream(row).mapToDouble(cell -> (Double) cell).toArray()).toArray(double[][]::new);
        System.out.println(best(run -> (allNumbers ? Scorer.scoreBatch(numbers) : Scorer.scoreBatch(cells))[0], 1) / cells.length);
    }

    static Object cell(String text) {
        return text.matches("-?[0-9].*") ? Double.valueOf(text) : text;
    }

    static double best(IntToDoubleFunction score, int rows) {
        double best = Double.POSITIVE_INFINITY, total = 0;
        for (int run = 0; run < 30; run++) {
            long start = System.nanoTime();
            for (int row = 0; row < rows; row++) total += score.applyAsDouble(row);
            best = Math.min(best, (System.nanoTime() - start) / (double) rows);
        }
        return total > 0 ? best : Double.NaN;
    }
}
