package kgraph;

import java.util.Collection;
import org.apache.flink.state.rocksdb.RocksDBOptionsFactory;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.DBOptions;

/**
 * Each checkpoint lengthens RocksDB's manifest, and then copies all of it. By default a new one is
 * begun only at 1 GiB, and Flink has no option for that limit.
 */
public final class ShortManifest implements RocksDBOptionsFactory {
    private static final long serialVersionUID = 1;
    private static final long MOST_BYTES = 64 * 1024;

    @Override
    public DBOptions createDBOptions(DBOptions options, Collection<AutoCloseable> handles) {
        return options.setMaxManifestFileSize(MOST_BYTES);
    }

    @Override
    public ColumnFamilyOptions createColumnOptions(
            ColumnFamilyOptions options, Collection<AutoCloseable> handles) {
        return options;
    }
}
