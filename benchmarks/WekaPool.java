// Times the committee's pool in Weka, on both cores: java -cp weka.jar WekaPool.java FOLDER.
// The neighbourhoods are given, one per line, each starting with its patient.

import java.nio.*;
import java.nio.file.*;
import java.util.*;
import weka.classifiers.functions.SMO;
import weka.core.*;

public class WekaPool {
    static double[] numbers(Path file) throws Exception {
        DoubleBuffer buffer = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.nativeOrder()).asDoubleBuffer();
        double[] values = new double[buffer.remaining()];
        buffer.get(values);
        return values;
    }

    static SMO train(Instances all, int[] rows, int first) throws Exception {
        Instances some = new Instances(all, rows.length);
        for (int i = first; i < rows.length; i++) some.add(all.instance(rows[i]));
        SMO model = new SMO();
        model.setBuildLogisticModels(true);
        model.buildClassifier(some);
        return model;
    }

    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        double[] x = numbers(folder.resolve("X")), label = numbers(folder.resolve("event"));
        int genes = x.length / label.length;
        FastVector columns = new FastVector(), classes = new FastVector();
        for (int j = 0; j < genes; j++) columns.addElement(new Attribute("g" + j));
        classes.addElement("no");
        classes.addElement("yes");
        columns.addElement(new Attribute("class", classes));
        Instances all = new Instances("patients", columns, label.length);
        all.setClassIndex(genes);
        for (int i = 0; i < label.length; i++) {
            double[] row = Arrays.copyOfRange(x, i * genes, (i + 1) * genes + 1);
            row[genes] = label[i];
            all.add(new Instance(1, row));
        }
        List<String> neighbourhoods = Files.readAllLines(folder.resolve("neighbourhoods"));
        double best = Double.MAX_VALUE;
        for (int run = 0; run < 2; run++) {
            long start = System.nanoTime();
            neighbourhoods.parallelStream().forEach(line -> {
                int[] rows = Arrays.stream(line.split(" ")).mapToInt(Integer::parseInt).toArray();
                try {
                    if (train(all, rows, 1).classifyInstance(all.instance(rows[0])) == label[rows[0]]) train(all, rows, 0);
                } catch (Exception error) {
                    throw new RuntimeException(error);
                }
            });
            best = Math.min(best, (System.nanoTime() - start) / 1e9);
        }
        System.out.println(Version.VERSION + " " + best);
    }
}
