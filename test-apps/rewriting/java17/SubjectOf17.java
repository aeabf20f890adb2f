import java.util.List;

/** The attributes that came after Java 8: records, nests and sealed types. */
public sealed interface SubjectOf17 permits SubjectOf17.Order, SubjectOf17.Empty {
    record Order<T>(@Subject.Mark("component") long id, List<@SubjectUse("item") T> items)
            implements SubjectOf17 {
        public Order {}

        int count(int atLeast) {
            return Math.max(atLeast, items.size());
        }
    }

    final class Empty implements SubjectOf17 {
        private void touch(String reason) {}
    }

    default String describe(String prefix) {
        return prefix + this;
    }
}
