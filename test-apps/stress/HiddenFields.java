package stress;

import java.util.Random;

/** Looks like a JDK of the future, by renaming the -Dhidden=A::_x,B::_y fields in vmStructs. */
class HiddenFields implements Workload {
    HiddenFields() {
        for (String name : System.getProperty("hidden").split(",")) {
            String[] parts = name.split("::");
            Workload.check(Native.hideField(parts[0], parts[1]), "this JVM has no " + name);
        }
    }

    @Override
    public void step(Random random) throws InterruptedException {
        Thread.sleep(1);
    }
}
