"""What is measured. Workers import this package inside vendor images, so it imports nothing here."""
